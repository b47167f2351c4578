package fanfold_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

// selfSigned writes a certificate that serves as the CA's, the server's and the client's.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "fanfold"}, NotAfter: time.Now().Add(time.Hour),
		NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"fanfold.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	write := func(kind string, content []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return file
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", secret)
}

func jwtFor(subject, secret string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub": %q, "exp": %d}`, subject, time.Now().Add(time.Hour).Unix())
	signed := encode([]byte(`{"alg": "HS256"}`)) + "." + encode(claims)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

func TestKeysAndJWTsOverMutualTLS(t *testing.T) {
	cert, certKey := selfSigned(t)
	key, secret := rand.Text()+rand.Text(), rand.Text()+rand.Text()
	secured := serve(t, "READ_KEYS="+key, "JWT_SECRETS="+secret,
		"TLS_CERT_FILE="+cert, "TLS_KEY_FILE="+certKey, "TLS_CLIENT_CA_FILE="+cert)
	for name, value := range map[string]string{
		"ADDRESS": secured.address, "TOKEN": key,
		"SERVER_CA_FILE": cert, "CLIENT_CERT_FILE": cert, "CLIENT_KEY_FILE": certKey,
	} {
		t.Setenv("FANFOLD_"+name, value)
	}
	fromEnv := func(t *testing.T, batchSize int) *fanfold.Client {
		config, err := fanfold.ConfigFromEnv()
		check(t, err)
		config.MaxAttempts, config.MaxBatchSize = 1, batchSize
		if batchSize > 0 {
			return (&batches{}).busyClient(t, config)
		}
		return connect(t, config)
	}
	author, other := newAuthor(t), newAuthor(t)

	t.Run("the key goes with calls, batches and streams", func(t *testing.T) {
		client := fromEnv(t, 2)
		first, second := start(t.Context(), client, home(author)), start(t.Context(), client, home(other))
		isFeedOf(t, <-first, author)
		isFeedOf(t, <-second, other)
		for _, err := range client.Watch(within(t, patience), watchRequest(t)) {
			check(t, err)
			break
		}
		_, err := client.Mute(t.Context(), &pb.MuteRequest{UserId: author, TargetId: other})
		equal(t, failure(t, err, codes.PermissionDenied).Reason, "SCOPE_MISSING")
	})

	t.Run("a call's token replaces the key, even an empty one", func(t *testing.T) {
		client, asAuthor := fromEnv(t, 0), fanfold.WithToken(t.Context(), jwtFor(author, secret))
		isFeedOf(t, <-start(asAuthor, client, home(author)), author)
		failure(t, (<-start(asAuthor, client, home(other))).err, codes.PermissionDenied)
		failure(t, (<-start(fanfold.WithToken(asAuthor, ""), client, home(author))).err, codes.Unauthenticated)
	})

	t.Run("under a JWT only another's read fails, and not its batch", func(t *testing.T) {
		t.Setenv("FANFOLD_TOKEN", jwtFor(author, secret))
		client := fromEnv(t, 2)
		own, foreign := start(t.Context(), client, home(author)), start(t.Context(), client, home(other))
		isFeedOf(t, <-own, author)
		equal(t, failure(t, (<-foreign).err, codes.PermissionDenied).Reason, "SUBJECT_MISMATCH")
	})

	t.Run("the server's name is checked, in a list too", func(t *testing.T) {
		for _, address := range []string{secured.address, secured.address + "," + secured.address} {
			t.Setenv("FANFOLD_ADDRESS", address)
			for _, name := range []string{"", "fanfold.test"} {
				t.Setenv("FANFOLD_SERVER_NAME", name)
				isFeedOf(t, <-start(t.Context(), fromEnv(t, 0), home(author)), author)
			}
			t.Setenv("FANFOLD_SERVER_NAME", "other.test")
			failure(t, (<-start(t.Context(), fromEnv(t, 0), home(author))).err, codes.Unavailable)
		}
	})

	t.Run("TLS can be turned off", func(t *testing.T) {
		t.Setenv("FANFOLD_USE_TLS", "off")
		failure(t, (<-start(t.Context(), fromEnv(t, 0), home(author))).err, codes.Unavailable)
	})

	for _, name := range []string{"FANFOLD_USE_TLS", "FANFOLD_SERVER_CA_FILE", "FANFOLD_CLIENT_KEY_FILE"} {
		t.Run("a bad "+name+" is named and not quoted", func(t *testing.T) {
			t.Setenv(name, secret)
			_, err := fanfold.ConfigFromEnv()
			if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v", err)
			}
		})
	}
}
