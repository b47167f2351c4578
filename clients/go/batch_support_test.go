package fanfold_test

import (
	"context"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

const (
	stuck = "stuck" // The reader whose pages are held back.
	alone = 0       // The size recorded for a plain call.
)

// batches records the home-feed calls that a client really sends, and holds back the stuck reader's
// pages until release. It is a stats handler, since a unary interceptor sees batched reads too.
type batches struct {
	ending error // If set, it ends every batch before any result.

	released context.Context // Its cause is what a stream gets in place of the held pages.
	release  context.CancelCauseFunc

	mu      sync.Mutex
	sent    []int
	streams []*heldStream
}

func (b *batches) connect(t *testing.T, config fanfold.Config) *fanfold.Client {
	b.released, b.release = context.WithCancelCause(t.Context())
	config.DialOptions = append(config.DialOptions, grpc.WithStatsHandler(b), grpc.WithChainStreamInterceptor(b.intercept))
	return connect(t, config)
}

// busyClient has a stuck read in flight and an endless wait, so its next reads form one full batch.
func (b *batches) busyClient(t *testing.T, config fanfold.Config) *fanfold.Client {
	config.BatchWindow = time.Hour
	client := b.connect(t, config)
	b.occupy(t, client)
	return client
}

func (b *batches) occupy(t *testing.T, client *fanfold.Client) <-chan outcome {
	held := start(t.Context(), client, home(stuck))
	until(t, func() bool { return len(b.sizes()) == 1 })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent = nil
	return held
}

func (b *batches) sizes() []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.sent)
}

// first waits for the first batch.
func (b *batches) first(t *testing.T) *heldStream {
	until(t, func() bool { return len(b.sizes()) > 0 })
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.streams[0]
}

func (b *batches) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (b *batches) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (b *batches) HandleConn(context.Context, stats.ConnStats)                       {}

func (b *batches) HandleRPC(_ context.Context, event stats.RPCStats) {
	if out, ok := event.(*stats.OutPayload); ok {
		if request, ok := out.Payload.(*pb.GetHomeFeedRequest); ok {
			b.mu.Lock()
			b.sent = append(b.sent, alone)
			b.mu.Unlock()
			if request.GetUserId() == stuck {
				<-b.released.Done()
			}
		}
	}
}

func (b *batches) intercept(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, opts...)
	if err != nil || method != pb.FeedService_StreamHomeFeeds_FullMethodName {
		return stream, err
	}
	return &heldStream{ClientStream: stream, batches: b, ctx: ctx}, nil
}

// heldStream passes on the real server's results, but the stuck reader's come last.
type heldStream struct {
	grpc.ClientStream
	batches *batches
	ctx     context.Context
	request *pb.StreamHomeFeedsRequest
	late    pb.StreamHomeFeedsResponse
}

func (s *heldStream) SendMsg(message any) error {
	b := s.batches
	b.mu.Lock()
	s.request = message.(*pb.StreamHomeFeedsRequest)
	b.sent, b.streams = append(b.sent, len(s.request.GetRequests())), append(b.streams, s)
	b.mu.Unlock()
	return s.ClientStream.SendMsg(message)
}

func (s *heldStream) RecvMsg(message any) error {
	if s.batches.ending != nil {
		return s.batches.ending
	}
	ready, received := message.(*pb.StreamHomeFeedsResponse), &pb.StreamHomeFeedsResponse{}
	err := s.ClientStream.RecvMsg(received)
	for i, index := range received.GetIndexes() {
		part := ready
		if s.request.GetRequests()[index].GetUserId() == stuck {
			part = &s.late
		}
		part.Indexes, part.Results = append(part.Indexes, index), append(part.Results, received.GetResults()[i])
	}
	if err == nil && len(ready.Results) == 0 {
		return s.RecvMsg(message)
	}
	if err != io.EOF || len(s.late.Results) == 0 {
		return err
	}
	select {
	case <-s.ctx.Done():
		return status.FromContextError(s.ctx.Err()).Err()
	case <-s.batches.released.Done():
	}
	if cause := context.Cause(s.batches.released); cause != context.Canceled {
		return cause
	}
	ready.Indexes, ready.Results, s.late.Results = s.late.Indexes, s.late.Results, nil
	return nil
}
