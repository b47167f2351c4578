package fanfold

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"fanfold/clients/go/fanfoldv1"
)

// After a refusal, reads go alone for this long, since the next batch would probably be refused too.
const pauseAfterRefusal = 5 * time.Second

// batcher joins concurrent home-feed reads. It makes one attempt; retries are each caller's own.
//
// The client is busy from when it sends a read or a batch until the first answer to that call. Reads
// that arrive meanwhile gather in the open batch, which leaves when the answer comes, when it is full,
// or after a short wait. Only the latest call counts, so a stuck reader delays one batch at most.
type batcher struct {
	channel *channel

	mu          sync.Mutex // Guards the fields below, and those of every batch and read.
	open        *batch
	unanswered  *batch        // The latest to leave, until its first answer.
	answerTook  time.Duration // How long the last such answer took.
	pausedUntil time.Time
}

// intercept runs after the user's interceptors, so they see each read with its caller's context, and
// whatever they add to it is known here.
func (b *batcher) intercept(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	request, isHomeRead := in.(*fanfoldv1.GetHomeFeedRequest)
	reply, isPage := out.(*fanfoldv1.GetHomeFeedResponse)
	isUnchanged := method == fanfoldv1.FeedService_GetHomeFeed_FullMethodName && conn == b.channel.conn
	if !isHomeRead || !isPage || !isUnchanged || !b.channel.canShareACall(ctx, opts) {
		return invoke(ctx, method, in, out, conn, opts...)
	}
	r := newRead(ctx, request)
	if joined := b.join(r); joined != nil {
		defer b.leave(joined, r)
		select {
		case outcome := <-r.done:
			if outcome.failure != nil {
				return outcome.failure
			}
			if outcome.page != nil {
				movePage(outcome.page, reply)
				return nil
			}
		case <-ctx.Done():
			return contextError(ctx)
		case <-b.channel.closed:
			return closedError()
		}
	}
	return invoke(ctx, method, in, out, conn, opts...)
}

// join returns nil if the read is to go alone, without making others wait for it.
func (b *batcher) join(r *read) *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r == nil || time.Now().Before(b.pausedUntil) {
		return nil
	}
	if b.open != nil && !b.open.hasRoom(r) {
		b.depart()
	}
	if b.open == nil {
		b.open = &batch{}
	}
	joined := b.open
	joined.add(r)
	if b.unanswered == nil || joined.waiting >= b.channel.config.MaxBatchSize {
		b.depart()
	} else if joined.wait == nil {
		joined.wait = time.AfterFunc(b.longestWait(), func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.open == joined {
				b.depart()
			}
		})
	}
	return joined
}

// longestWait follows the server's pace. A fixed short wait would make batches small just when the
// server is busy.
func (b *batcher) longestWait() time.Duration {
	window := b.channel.config.BatchWindow
	return min(max(2*b.answerTook, window/5), window)
}

// leave must be called by every caller as it returns, whether it was answered or gave up.
func (b *batcher) leave(joined *batch, r *read) {
	b.mu.Lock()
	defer b.mu.Unlock()
	joined.settle(r, result{})
	if joined.results == 0 && joined.waiting == 0 {
		b.noteAnswer(joined)
	}
}

// depart sends the open batch. The caller holds mu.
func (b *batcher) depart() {
	leaving := b.open
	b.open = nil
	if leaving.wait != nil {
		leaving.wait.Stop()
	}
	leaving.reads = slices.DeleteFunc(leaving.reads, func(r *read) bool { return r.settled })
	if len(leaving.reads) == 0 {
		return
	}
	b.unanswered, leaving.leftAt = leaving, time.Now()
	if len(leaving.reads) == 1 {
		leaving.settleRest(nil)
		return
	}
	// A context of its own, so that no one caller's deadline or cancellation reaches the others.
	ctx, cancel := context.WithDeadline(context.Background(), leaving.deadline())
	leaving.cancel = cancel
	go func() {
		defer cancel()
		b.end(leaving, b.stream(ctx, leaving))
	}()
}

// noteAnswer lets the open batch go, if this was the call that it waited for. The caller holds mu.
func (b *batcher) noteAnswer(answered *batch) {
	if b.unanswered == answered {
		b.unanswered, b.answerTook = nil, time.Since(answered.leftAt)
		if b.open != nil {
			b.depart()
		}
	}
}

// stream hands out results as they come. It returns the failure that ended the stream, if one did.
func (b *batcher) stream(ctx context.Context, sent *batch) *Error {
	// The batch always has metadata, even with no token, so that gRPC does not look for it in a
	// caller's context.
	ctx = b.channel.authorized(metadata.NewOutgoingContext(ctx, nil))
	watched := &watchedContext{Context: ctx, reads: sent.reads}
	stream, err := b.channel.conn.NewStream(watched, &grpc.StreamDesc{StreamName: "StreamHomeFeeds", ServerStreams: true},
		fanfoldv1.FeedService_StreamHomeFeeds_FullMethodName, grpc.StaticMethod())
	if watched.missedValue.Load() {
		return nil
	}
	if err != nil {
		return errorFrom(err)
	}
	// If SendMsg returns io.EOF, the real status comes from RecvMsg.
	if err := stream.SendMsg(sent.request()); err != nil && err != io.EOF {
		return errorFrom(err)
	}
	if err := stream.CloseSend(); err != nil {
		return errorFrom(err)
	}
	for {
		message := &fanfoldv1.StreamHomeFeedsResponse{}
		if err := stream.RecvMsg(message); err == io.EOF {
			return nil
		} else if err != nil {
			return errorFrom(err)
		}
		b.receive(sent, message)
	}
}

func (b *batcher) receive(sent *batch, message *fanfoldv1.StreamHomeFeedsResponse) {
	b.mu.Lock()
	sent.take(message)
	b.mu.Unlock()
	// The woken callers run first. Those who read again then find the client busy, and go together.
	runtime.Gosched()
	b.mu.Lock()
	b.noteAnswer(sent)
	b.mu.Unlock()
}

// end deals with the reads that the stream did not answer.
func (b *batcher) end(sent *batch, failure *Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if failure != nil && !refusesOnlyTheBatch(failure) {
		sent.settleRest(failure)
	} else if sent.waiting > 0 {
		b.pausedUntil = time.Now().Add(pauseAfterRefusal)
		sent.settleRest(nil)
	}
}
