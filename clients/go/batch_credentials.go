package fanfold

// A batch is one call with one set of credentials. This file keeps out of batches every read that
// might have credentials, or anything else, of its own.

import (
	"context"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"fanfold/clients/go/fanfoldv1"
)

// batchable marks a GetHomeFeed whose caller passed no options. An interceptor could not tell that
// by itself, since gRPC mixes a caller's options with the connection's defaults.
type batchable struct{ grpc.EmptyCallOption }

var batchableOptions = []grpc.CallOption{grpc.StaticMethod(), batchable{}}

func isPlainHomeRead(method string, opts []grpc.CallOption) bool {
	return method == fanfoldv1.FeedService_GetHomeFeed_FullMethodName &&
		!slices.ContainsFunc(opts, func(option grpc.CallOption) bool {
			_, fromStub := option.(grpc.StaticMethodCallOption)
			return !fromStub
		})
}

// canShareACall looks at a call as the user's interceptors have left it. It must be marked as
// batchable, and have no metadata but the client's token and no option that could hold credentials.
func (c *channel) canShareACall(ctx context.Context, opts []grpc.CallOption) bool {
	marked := false
	for _, option := range opts {
		switch option.(type) {
		case batchable:
			marked = true
		case grpc.StaticMethodCallOption, grpc.MaxRecvMsgSizeCallOption, grpc.MaxSendMsgSizeCallOption,
			grpc.FailFastCallOption, grpc.CompressorCallOption:
		default:
			return false
		}
	}
	if !marked {
		return false
	}
	outgoing, _ := metadata.FromOutgoingContext(ctx)
	if c.config.Token == "" {
		return len(outgoing) == 0
	}
	return len(outgoing) == 1 && slices.Equal(outgoing[authorization], []string{"Bearer " + c.config.Token})
}

// watchedContext is the context of a batch. It holds none of its callers' values, but notices when
// something asks for one, as per-RPC credentials do that take the user from the context. Such a batch
// is not sent.
type watchedContext struct {
	context.Context
	reads       []*read
	missedValue atomic.Bool
}

func (c *watchedContext) Value(key any) any {
	value := c.Context.Value(key)
	if value == nil && slices.ContainsFunc(c.reads, func(r *read) bool { return r.ctx.Value(key) != nil }) {
		c.missedValue.Store(true)
	}
	return value
}
