package fanfold

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/health" // Without it, healthCheckConfig does nothing.
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

const balanced = `{
	"loadBalancingConfig": [{"round_robin": {}}],
	"healthCheckConfig": {"serviceName": ""}
}`

// dial puts the innermost interceptor after all of those in DialOptions.
func dial(config Config, innermost grpc.UnaryClientInterceptor) (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if config.TLS != nil {
		security = credentials.NewTLS(config.TLS)
	}
	// gRPC's default, which grows to 2 minutes, would fail calls long after a server is back.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = firstBackoff, maxBackoff
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// Lets a watch notice that its server's machine is gone. Servers allow a ping in 5 minutes.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute}),
		// A page of long posts can pass the default of 4 MiB.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64 << 20)),
		// A DNS record must not add retries of its own.
		grpc.WithDisableServiceConfig(),
	}

	target := config.Address
	// With nowhere else to go, it is better to stay with a server that is draining.
	if !isOneServer(target) {
		options = append(options, grpc.WithDefaultServiceConfig(balanced))
		if strings.Contains(target, ",") {
			list, err := listResolver(config)
			if err != nil {
				return nil, err
			}
			target = list.Scheme() + ":///servers"
			options = append(options, grpc.WithResolvers(list))
		}
	}
	options = append(options, config.DialOptions...)
	return grpc.NewClient(target, append(options, grpc.WithChainUnaryInterceptor(innermost))...)
}

func isOneServer(address string) bool {
	if strings.HasPrefix(address, "unix:") || strings.HasPrefix(address, "unix-abstract:") {
		return true
	}
	host, _, err := net.SplitHostPort(address)
	_, notIP := netip.ParseAddr(host)
	return err == nil && !strings.Contains(address, ",") && (notIP == nil || host == "localhost")
}

func listResolver(config Config) (*manual.Resolver, error) {
	var state resolver.State
	for server := range strings.SplitSeq(config.Address, ",") {
		server = strings.TrimSpace(server)
		if host, port, err := net.SplitHostPort(server); err != nil || host == "" || port == "" {
			return nil, fmt.Errorf("a list of servers takes HOST:PORT addresses, and has %q", server)
		}
		address := resolver.Address{Addr: server}
		if config.TLS == nil || config.TLS.ServerName == "" {
			address.ServerName = server
		}
		state.Addresses = append(state.Addresses, address)
	}
	list := manual.NewBuilderWithScheme("fanfold")
	list.InitialState(state)
	return list, nil
}
