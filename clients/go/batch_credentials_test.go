package fanfold_test

import (
	"context"
	"crypto/rand"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	fanfold "fanfold/clients/go"
)

type tokenKey struct{}

// tokenFromContext sends the caller's token or, for a caller who has none, the one that it holds.
type tokenFromContext string

func (fallback tokenFromContext) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, ok := ctx.Value(tokenKey{}).(string)
	if !ok {
		token = string(fallback)
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (tokenFromContext) RequireTransportSecurity() bool { return false }

func TestEachReadIsMadeWithItsOwnCredentials(t *testing.T) {
	key, secret := rand.Text()+rand.Text(), rand.Text()+rand.Text()
	secured, author := serve(t, "READ_KEYS="+key, "JWT_SECRETS="+secret), newAuthor(t)
	addMetadata := func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if token, ok := ctx.Value(tokenKey{}).(string); ok {
			ctx = fanfold.WithToken(ctx, token)
		}
		return invoke(ctx, method, in, out, conn, opts...)
	}
	addOption := func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if token, ok := ctx.Value(tokenKey{}).(string); ok {
			opts = append(opts, grpc.PerRPCCredentials(tokenFromContext(token)))
		}
		return invoke(ctx, method, in, out, conn, opts...)
	}

	for name, config := range map[string]fanfold.Config{
		"metadata from an interceptor":  {Token: key, DialOptions: []grpc.DialOption{grpc.WithUnaryInterceptor(addMetadata)}},
		"an option from an interceptor": {DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(addOption)}},
		"per-RPC credentials":           {DialOptions: []grpc.DialOption{grpc.WithPerRPCCredentials(tokenFromContext(key))}},
	} {
		t.Run(name, func(t *testing.T) {
			sent := &batches{}
			config.Address, config.MaxBatchSize = secured.address, 2
			client := sent.busyClient(t, config)
			as := func(user string) context.Context {
				return context.WithValue(t.Context(), tokenKey{}, jwtFor(user, secret))
			}

			own, foreign := start(as(author), client, home(author)), start(as("other"), client, home(author))

			isFeedOf(t, <-own, author)
			equal(t, failure(t, (<-foreign).err, codes.PermissionDenied).Reason, "SUBJECT_MISMATCH")
			equal(t, sent.sizes(), []int{alone, alone})
		})
	}
}

func TestAReadWithATokenOrOptionsOfItsOwnIsNeverBatched(t *testing.T) {
	client, author := (&batches{}).busyClient(t, fanfold.Config{}), newAuthor(t)
	var from peer.Peer

	isFeedOf(t, <-start(fanfold.WithToken(t.Context(), "token"), client, home(author)), author)
	_, err := client.GetHomeFeed(t.Context(), home(author), grpc.Peer(&from))

	check(t, err)
	equal(t, from.Addr.String(), shared.address)
}

func TestInterceptorsAndContextValuesThatChangeNothingLeaveBatchingOn(t *testing.T) {
	sent, watched, author := &batches{}, &wire{}, newAuthor(t)
	options := []grpc.DialOption{grpc.WithUnaryInterceptor(watched.intercept)}
	client := sent.busyClient(t, fanfold.Config{Token: "key", MaxBatchSize: 2, DialOptions: options})
	// As in the handler of a gRPC gateway.
	ctx := metadata.NewIncomingContext(context.WithValue(t.Context(), tokenKey{}, "unused"), metadata.Pairs("a", "b"))

	first, second := start(ctx, client, home(author)), start(ctx, client, home(author))

	isFeedOf(t, <-first, author)
	isFeedOf(t, <-second, author)
	equal(t, sent.sizes(), []int{2})
	equal(t, watched.methods(), []string{"GetHomeFeed", "GetHomeFeed", "GetHomeFeed"})
}
