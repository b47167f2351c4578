package main

import (
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// signedIn is the place for your app's own sign-in. This one takes an HS256 JWT. The gateway's key
// can read anyone's feed, so nothing else may say whose feed a request gets.
func (g *gateway) signedIn(next func(w http.ResponseWriter, r *http.Request, reader string) error) handler {
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
	key := func(*jwt.Token) (any, error) { return g.secret, nil }
	return func(w http.ResponseWriter, r *http.Request) error {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if cookie, err := r.Cookie("session"); !isBearer && err == nil {
			token = cookie.Value
		}
		var claims jwt.RegisteredClaims
		if _, err := parser.ParseWithClaims(token, &claims, key); err != nil || claims.Subject == "" {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return &problem{status: http.StatusUnauthorized, Reason: "NOT_SIGNED_IN", Message: "a valid JWT is required"}
		}
		return next(w, r, claims.Subject)
	}
}
