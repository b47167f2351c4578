package fanfold

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
)

// Config says how to reach Fanfold. Its zero value suits a `fanfold serve` on this machine.
type Config struct {
	// Address is any gRPC target, or a list of HOST:PORT with commas between. Calls take turns over
	// the healthy servers of a list or a DNS name. The default is 127.0.0.1:50051.
	Address string
	// Token is an API key or a JWT. [WithToken] replaces it for a call.
	Token string
	// TLS turns on TLS. An empty one trusts the system's CAs.
	TLS *tls.Config
	// Timeout bounds a call whose context has no deadline, retries included. The default is 10 s.
	// WaitForFanout and Reset get at least 10 minutes.
	Timeout time.Duration
	// MaxAttempts is 5 by default. 1 turns retries off.
	MaxAttempts int
	// DisableBatching sends every GetHomeFeed as a call of its own. By default, those that are made
	// while another is in flight travel together.
	DisableBatching bool
	// BatchWindow is the longest that a GetHomeFeed waits for the call in flight: 10 ms by default.
	// While the server answers quickly, the limit is as little as a fifth of that.
	BatchWindow time.Duration
	// MaxBatchSize is the number of calls at which a batch leaves early: 32 by default, 100 at most.
	MaxBatchSize int
	// DialOptions come after the client's own. Their unary interceptors see each attempt, batched or
	// not, and their stream interceptors see each batch.
	DialOptions []grpc.DialOption
}

func (c Config) withDefaults() (Config, error) {
	c.Address = cmp.Or(c.Address, "127.0.0.1:50051")
	c.Token = strings.TrimSpace(c.Token)
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 5)
	c.BatchWindow = cmp.Or(c.BatchWindow, 10*time.Millisecond)
	c.MaxBatchSize = cmp.Or(c.MaxBatchSize, 32)
	switch {
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r < '!' || r > '~' }):
		return c, errors.New("fanfold: Token must be printable ASCII, with no space")
	case c.Timeout < 0 || c.MaxAttempts < 0 || c.BatchWindow < 0:
		return c, errors.New("fanfold: Timeout, MaxAttempts and BatchWindow cannot be negative")
	case c.MaxBatchSize < 0 || c.MaxBatchSize > maxBatchRequests:
		return c, fmt.Errorf("fanfold: MaxBatchSize must be from 1 to %d", maxBatchRequests)
	}
	return c, nil
}

// ConfigFromEnv fills Address, Token and TLS from the variables that the fanfold command reads:
// FANFOLD_ADDRESS, FANFOLD_TOKEN, FANFOLD_USE_TLS, FANFOLD_SERVER_CA_FILE, FANFOLD_SERVER_NAME,
// FANFOLD_CLIENT_CERT_FILE and FANFOLD_CLIENT_KEY_FILE.
func ConfigFromEnv() (Config, error) {
	security, err := tlsFromEnv()
	if err != nil {
		return Config{}, fmt.Errorf("fanfold: %w", err)
	}
	return Config{
		Address: os.Getenv("FANFOLD_ADDRESS"),
		Token:   os.Getenv("FANFOLD_TOKEN"),
		TLS:     security,
	}, nil
}

func tlsFromEnv() (*tls.Config, error) {
	caFile := os.Getenv("FANFOLD_SERVER_CA_FILE")
	certFile, keyFile := os.Getenv("FANFOLD_CLIENT_CERT_FILE"), os.Getenv("FANFOLD_CLIENT_KEY_FILE")
	switch strings.ToLower(os.Getenv("FANFOLD_USE_TLS")) {
	case "1", "true", "t", "yes", "y", "on":
	case "0", "false", "f", "no", "n", "off":
		return nil, nil
	case "":
		if caFile+certFile+keyFile == "" {
			return nil, nil
		}
	default:
		return nil, errors.New("FANFOLD_USE_TLS must be true or false")
	}

	config := &tls.Config{ServerName: os.Getenv("FANFOLD_SERVER_NAME")}
	if caFile != "" {
		// The cause is left out, as it would quote a secret that was given in place of a path.
		pem, err := os.ReadFile(caFile)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("FANFOLD_SERVER_CA_FILE must name a readable PEM certificate")
		}
	}
	if certFile+keyFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, errors.New("FANFOLD_CLIENT_CERT_FILE and FANFOLD_CLIENT_KEY_FILE must name " +
				"a readable PEM certificate and its unencrypted key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
