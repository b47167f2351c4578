package fanfold

// One batch of home-feed reads: what fits in it, and what each read gets from its stream.

import (
	"cmp"
	"context"
	"math"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"fanfold/clients/go/fanfoldv1"
)

const (
	maxBatchRequests = 100
	maxBatchItems    = 2_000
	maxBatchBytes    = 512 << 10 // The server takes 16 MiB, but a proxy may take as little as 1 MiB.
	defaultPageSize  = 20
	// A read with less time than this cannot afford to wait for others.
	urgent = 20 * time.Millisecond
)

// read is one attempt at one page.
type read struct {
	ctx      context.Context
	deadline time.Time
	// A copy, since a caller who gives up may change its request while the batch is being sent.
	request      fanfoldv1.GetHomeFeedRequest
	items, bytes int
	done         chan result // Has room for its one result, so nobody waits for a caller who has left.
	settled      bool        // It has had its result, or its caller has left.
}

// newRead returns nil for a read that must be sent alone, such as one that is too large or cannot
// be encoded, and so would fail the whole batch.
func newRead(ctx context.Context, request *fanfoldv1.GetHomeFeedRequest) *read {
	deadline, _ := ctx.Deadline()
	// The size is not capped here, since the largest page is a setting of the server.
	items := int(cmp.Or(max(request.GetPageSize(), 0), defaultPageSize))
	if items > maxBatchItems || time.Until(deadline) < urgent || ctx.Err() != nil {
		return nil
	}
	encoded, err := proto.Marshal(request)
	r := &read{ctx: ctx, deadline: deadline, items: items, bytes: len(encoded), done: make(chan result, 1)}
	if err != nil || r.bytes > maxBatchBytes || proto.Unmarshal(encoded, &r.request) != nil {
		return nil
	}
	return r
}

// timeoutMs is the time left, rounded up. If that overflows, it is 0, which means as long as the
// call.
func (r *read) timeoutMs(now time.Time) uint32 {
	if ms := max(r.deadline.Sub(now).Milliseconds(), 0) + 1; ms <= math.MaxUint32 {
		return uint32(ms)
	}
	return 0
}

// result has a page or a failure. With neither, the caller is to send its request alone.
type result struct {
	page    *fanfoldv1.GetHomeFeedResponse
	failure *Error
}

func resultOf(part *fanfoldv1.HomeFeedResult) result {
	// A page too large for a batch's message still fits in a plain reply.
	if part.GetFeed() != nil || part.GetError().GetReason() == "REPLY_FULL" {
		return result{page: part.GetFeed()}
	}
	return result{failure: errorFromResult(part.GetError())}
}

// movePage fills the stub's reply, without copying the page's posts.
func movePage(page, reply *fanfoldv1.GetHomeFeedResponse) {
	reply.Reset()
	from, to := page.ProtoReflect(), reply.ProtoReflect()
	from.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		to.Set(field, value)
		return true
	})
	to.SetUnknown(from.GetUnknown())
}

type batch struct {
	reads        []*read // Fixed once it has left.
	items, bytes int
	waiting      int // How many reads are not settled.
	results      int
	wait         *time.Timer
	leftAt       time.Time
	cancel       context.CancelFunc // Set once it has a stream.
}

func (b *batch) hasRoom(r *read) bool {
	return b.items+r.items <= maxBatchItems && b.bytes+r.bytes <= maxBatchBytes
}

func (b *batch) add(r *read) {
	b.reads = append(b.reads, r)
	b.items += r.items
	b.bytes += r.bytes
	b.waiting++
}

// deadline is the latest of the reads' deadlines.
func (b *batch) deadline() (latest time.Time) {
	for _, r := range b.reads {
		if r.deadline.After(latest) {
			latest = r.deadline
		}
	}
	return latest
}

func (b *batch) request() *fanfoldv1.StreamHomeFeedsRequest {
	request, now := &fanfoldv1.StreamHomeFeedsRequest{}, time.Now()
	for _, r := range b.reads {
		request.Requests = append(request.Requests, &r.request)
		request.TimeoutsMs = append(request.TimeoutsMs, r.timeoutMs(now))
	}
	return request
}

func (b *batch) take(message *fanfoldv1.StreamHomeFeedsResponse) {
	results := message.GetResults()
	for i, index := range message.GetIndexes() {
		if i < len(results) && index < uint32(len(b.reads)) {
			b.results++
			b.settle(b.reads[index], resultOf(results[i]))
		}
	}
}

// settle gives a read its result, and cancels the stream if nobody waits for the remaining ones. A
// stream that has given every result is left to end by itself, which costs the server less.
func (b *batch) settle(r *read, outcome result) {
	if r.settled {
		return
	}
	r.settled = true
	r.done <- outcome
	if b.waiting--; b.waiting == 0 && b.results < len(b.reads) && b.cancel != nil {
		b.cancel()
	}
}

// settleRest gives each read that still waits its own copy of the failure. With nil, they go alone.
func (b *batch) settleRest(failure *Error) {
	for _, r := range b.reads {
		var outcome result
		if failure != nil {
			own := *failure
			outcome.failure = &own
		}
		b.settle(r, outcome)
	}
}

// refusesOnlyTheBatch reports whether the reads might succeed if they were sent alone. They might
// if the batch was too large, named a reader other than the JWT's subject, or met a proxy that does
// not route StreamHomeFeeds.
func refusesOnlyTheBatch(failure *Error) bool {
	switch failure.Code {
	case codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated, codes.Internal, codes.Unimplemented:
		return true
	case codes.ResourceExhausted:
		// A retry hint means that the server is overloaded, and single calls would only add to that.
		return failure.RetryAfter == 0
	}
	return false
}
