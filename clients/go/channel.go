package fanfold

import (
	"context"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"fanfold/clients/go/fanfoldv1"
)

// The server gives up on a backlog after this long.
const longestWait = 10 * time.Minute

// channel intercepts the calls of the generated stubs. It wraps the connection, and is not one of
// its interceptors, so that it can tell a caller's own options from the connection's defaults.
type channel struct {
	conn   *grpc.ClientConn
	config Config
	closed <-chan struct{}
}

func (c *channel) Invoke(ctx context.Context, method string, in, out any, opts ...grpc.CallOption) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeoutOf(method))
		defer cancel()
	}
	request, requestID := withRequestID(in.(proto.Message))
	if !c.config.DisableBatching && isPlainHomeRead(method, opts) {
		opts = batchableOptions
	}
	retries := c.newRetries()
	for {
		failure := c.failureOf(ctx, c.conn.Invoke(c.authorized(ctx), method, request, out, opts...))
		if failure == nil {
			return nil
		}
		if failure = retries.pause(ctx, failure); failure != nil {
			failure.RequestID = requestID
			return failure
		}
	}
}

// timeoutOf gives a longer timeout to the methods that wait for a backlog, since Timeout is usually
// set to suit reads.
func (c *channel) timeoutOf(method string) time.Duration {
	switch method {
	case fanfoldv1.AdminService_WaitForFanout_FullMethodName, fanfoldv1.TestingService_Reset_FullMethodName:
		return max(c.config.Timeout, longestWait)
	}
	return c.config.Timeout
}

func (c *channel) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.conn.NewStream(c.authorized(ctx), desc, method, opts...)
	if err != nil {
		return nil, c.failureOf(ctx, err)
	}
	return typedStream{stream, c, ctx}, nil
}

// failureOf reports Canceled only if the caller gave up. gRPC also uses that code when a full or
// stopping server drops a call, which is reported as Unavailable.
func (c *channel) failureOf(ctx context.Context, err error) *Error {
	failure := errorFrom(err)
	if failure == nil || failure.Code != codes.Canceled {
		return failure
	}
	select {
	case <-c.closed:
		return closedError()
	case <-ctx.Done():
		return contextError(ctx)
	default:
		return droppedError()
	}
}

// typedStream fails with an *Error.
type typedStream struct {
	grpc.ClientStream
	channel *channel
	ctx     context.Context // The caller's. The stream's own ends with the stream.
}

func (s typedStream) SendMsg(message any) error { return s.typed(s.ClientStream.SendMsg(message)) }
func (s typedStream) RecvMsg(message any) error { return s.typed(s.ClientStream.RecvMsg(message)) }

func (s typedStream) typed(err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return s.channel.failureOf(s.ctx, err)
}

const authorization = "authorization"

// WithToken returns a context whose calls send this token, such as an end user's JWT, in place of
// the client's. An empty token is sent too, so that it never gets the client's rights.
func WithToken(ctx context.Context, token string) context.Context {
	outgoing, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		outgoing = metadata.MD{}
	}
	outgoing.Set(authorization, "Bearer "+token)
	return metadata.NewOutgoingContext(ctx, outgoing)
}

func (c *channel) authorized(ctx context.Context) context.Context {
	if outgoing, _ := metadata.FromOutgoingContext(ctx); c.config.Token == "" || outgoing[authorization] != nil {
		return ctx
	}
	return WithToken(ctx, c.config.Token)
}
