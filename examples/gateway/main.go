// Command gateway adds HTTP caching to Fanfold's feeds, and a fallback for outages. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	fanfold "fanfold/clients/go"
)

var (
	listen  = flag.String("listen", "127.0.0.1:8080", "where to serve HTTP")
	timeout = flag.Duration("timeout", 2*time.Second, "how long a call to Fanfold may take")
	keep    = flag.Duration("keep", 0, "how long a reader's last page may be shown again in an outage, without being judged again")
	keepMB  = flag.Int("keep-mb", 64, "the size of all kept pages, in MiB")
)

type gateway struct {
	feeds  *fanfold.Client
	secret []byte
	kept   *keptPages
}

func (g *gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /home", g.signedIn(g.home))
	mux.Handle("GET /home/news", g.signedIn(g.news))
	mux.Handle("GET /public/users/{author}/posts", handler(g.publicProfile))
	return mux
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	secret := os.Getenv("GATEWAY_JWT_SECRET")
	if len(secret) < 32 {
		return errors.New("set GATEWAY_JWT_SECRET to the secret, of 32 bytes or more, that signs readers' JWTs")
	}
	config, err := fanfold.ConfigFromEnv()
	if err != nil {
		return err
	}
	config.Timeout, config.MaxAttempts = *timeout, 3
	feeds, err := fanfold.New(config)
	if err != nil {
		return err
	}
	defer feeds.Close()

	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	g := &gateway{feeds: feeds, secret: []byte(secret), kept: newKeptPages(*keep, *keepMB<<20)}
	server := &http.Server{
		Handler:        g.routes(),
		ReadTimeout:    clientPatience,
		WriteTimeout:   2**timeout + clientPatience,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 128 << 10,
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	fmt.Printf("serving on http://%s\n", listener.Addr())

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
		lastCalls, cancel := context.WithTimeout(context.Background(), server.WriteTimeout)
		defer cancel()
		return server.Shutdown(lastCalls)
	}
}
