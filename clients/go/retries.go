package fanfold

import (
	"context"
	cryptorand "crypto/rand"
	"math"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"fanfold/clients/go/fanfoldv1"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// retries paces the attempts of one call. gRPC's own policy goes by status code alone, and never
// repeats a call whose response headers have arrived, which is how a lost reply can look.
type retries struct {
	left    int
	backoff time.Duration
	closed  <-chan struct{}
}

func (c *channel) newRetries() retries {
	return retries{left: c.config.MaxAttempts - 1, backoff: firstBackoff, closed: c.closed}
}

// endlessRetries is for a stream that has worked. It waits out an outage of any length.
func (c *channel) endlessRetries() retries {
	r := c.newRetries()
	if r.left > 0 {
		r.left = math.MaxInt
	}
	return r
}

// pause waits until the next attempt is due. If there is to be none, it returns the call's error.
func (r *retries) pause(ctx context.Context, failure *Error) *Error {
	wait, ok := r.next(failure)
	if deadline, bounded := ctx.Deadline(); !ok || bounded && wait >= time.Until(deadline) {
		return failure
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	case <-r.closed:
		return closedError()
	}
}

func (r *retries) next(failure *Error) (time.Duration, bool) {
	passing := failure.Code == codes.Unavailable ||
		failure.Code == codes.ResourceExhausted && failure.RetryAfter > 0
	if !passing || r.left == 0 {
		return 0, false
	}
	wait := max(failure.RetryAfter, r.backoff)
	r.left, r.backoff = r.left-1, min(2*r.backoff, maxBackoff)
	// Jitter keeps callers that failed together from returning together.
	return wait + rand.N(wait/10*3), true
}

// withRequestID gives a write one ID for all of its attempts. It sets the ID on a copy. Otherwise,
// a caller who reused the request would send a retry when it meant a second write.
func withRequestID(request proto.Message) (proto.Message, string) {
	if batch, ok := request.(*fanfoldv1.BatchWriteRequest); ok {
		return withRequestIDs(batch), ""
	}
	message := request.ProtoReflect()
	field := message.Descriptor().Fields().ByName("request_id")
	if field == nil || !message.IsValid() {
		return request, ""
	}
	if id := message.Get(field).String(); id != "" {
		return request, id
	}
	request, id := proto.Clone(request), cryptorand.Text()
	request.ProtoReflect().Set(field, protoreflect.ValueOfString(id))
	return request, id
}

// withRequestIDs does the same for each write of a batch.
func withRequestIDs(batch *fanfoldv1.BatchWriteRequest) *fanfoldv1.BatchWriteRequest {
	batch = proto.CloneOf(batch)
	for _, write := range batch.GetRequests() {
		write.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			request, _ := withRequestID(value.Message().Interface())
			write.ProtoReflect().Set(field, protoreflect.ValueOfMessage(request.ProtoReflect()))
			return false
		})
	}
	return batch
}
