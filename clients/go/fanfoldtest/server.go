// Package fanfoldtest runs a throwaway Fanfold server for an app's own tests.
//
// The program is FANFOLD_BIN, or else the fanfold on the PATH. It stops, and removes its data, when
// it is closed or when the test binary ends, however that ends.
package fanfoldtest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	fanfold "fanfold/clients/go"
	"fanfold/clients/go/fanfoldv1"
)

const ready = "Fanfold is serving on "

// Server is a running `fanfold serve --ephemeral`.
type Server struct {
	// Address is its HOST:PORT, for the app's own configuration.
	Address string
	// Client calls it, with FANFOLD_TOKEN if that is set. It is closed with the server.
	Client *fanfold.Client

	close func() error
}

// New starts a server for one test, and stops it when that ends. The arguments are further flags of
// `fanfold serve`.
func New(t testing.TB, arguments ...string) *Server {
	t.Helper()
	server, err := Start(arguments...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// Start is [New] for TestMain. The caller closes the server.
func Start(arguments ...string) (*Server, error) {
	address, stop, err := launch(arguments)
	if err != nil {
		return nil, fmt.Errorf("fanfoldtest: the server did not start: %w", err)
	}
	client, err := fanfold.New(fanfold.Config{Address: address, Token: os.Getenv("FANFOLD_TOKEN")})
	if err != nil {
		stop()
		return nil, err
	}
	return &Server{Address: address, Client: client, close: sync.OnceValue(func() error {
		client.Close()
		if err := stop(); err != nil {
			return fmt.Errorf("fanfoldtest: the server failed: %w", err)
		}
		return nil
	})}, nil
}

// Close stops the server, and returns once its data is gone.
func (s *Server) Close() error {
	return s.close()
}

// Reset erases everything. Tests that call it cannot share a server in parallel.
func (s *Server) Reset(t testing.TB) {
	t.Helper()
	if _, err := s.Client.Testing.Reset(t.Context(), &fanfoldv1.ResetRequest{}); err != nil {
		t.Fatal(err)
	}
}

// WaitForFanout returns once every write so far shows in the feeds.
func (s *Server) WaitForFanout(t testing.TB) {
	t.Helper()
	reply, err := s.Client.Admin.WaitForFanout(t.Context(), &fanfoldv1.WaitForFanoutRequest{})
	if err != nil {
		t.Fatal(err)
	}
	if count := reply.GetSetAsideJobs(); count > 0 {
		t.Fatalf("fanfoldtest: %d of the server's jobs failed, and were dead-lettered", count)
	}
}

func launch(arguments []string) (address string, stop func() error, err error) {
	flags := []string{"serve", "--ephemeral", "--until-stdin-closes", "--listen", "127.0.0.1:0"}
	command := exec.Command(cmp.Or(os.Getenv("FANFOLD_BIN"), "fanfold"), append(flags, arguments...)...)
	// Not a pipe, which would break under a server that is cleaning up after a killed test binary.
	log, err := os.CreateTemp("", "fanfold-log-")
	if err != nil {
		return "", nil, err
	}
	os.Remove(log.Name())
	command.Stderr = log
	input, output, err := startPiped(command)
	if err != nil {
		log.Close()
		return "", nil, fmt.Errorf("%w; install Fanfold, or set FANFOLD_BIN", err)
	}
	stop = func() error {
		defer log.Close()
		input.Close()
		if err := command.Wait(); err != nil {
			logged, _ := io.ReadAll(io.NewSectionReader(log, 0, 1<<20))
			return fmt.Errorf("%w\n%s", err, logged)
		}
		return nil
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	address, ok := strings.CutPrefix(strings.TrimSpace(line), ready)
	if !ok {
		return "", nil, cmp.Or(stop(), fmt.Errorf("it printed %q", line))
	}
	return address, stop, nil
}

func startPiped(command *exec.Cmd) (input io.Closer, output io.Reader, err error) {
	if input, err = command.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if output, err = command.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return input, output, command.Start()
}
