package fanfold

import (
	"context"
	"errors"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"fanfold/clients/go/fanfoldv1"
)

// Watch ranges over the count of a reader's posts since a refresh token: at once, and again whenever
// it changes. It outlives WatchHomeFeed's streams, and has no deadline but its context's. Give it
// the Filter of the read that gave the token.
//
// MaxAttempts holds until the first count. After that it reconnects without end, unless retries are
// off. Leaving the loop ends the watch; otherwise its last value is an error.
func (c *Client) Watch(ctx context.Context, request *fanfoldv1.WatchHomeFeedRequest) iter.Seq2[*fanfoldv1.NewPosts, error] {
	return func(yield func(*fanfoldv1.NewPosts, error) bool) {
		retries := c.channel.newRetries()
		// Each message holds the whole count, so a new stream needs no place to resume from.
		var told *fanfoldv1.NewPosts
		tell := func(news *fanfoldv1.NewPosts) bool {
			if proto.Equal(news, told) {
				return true
			}
			told, retries = proto.CloneOf(news), c.channel.endlessRetries()
			return yield(news, nil)
		}
		for {
			failure := c.watchOneStream(ctx, request, tell)
			if failure == nil {
				return
			}
			if failure = retries.pause(ctx, failure); failure != nil {
				yield(nil, failure)
				return
			}
		}
	}
}

// watchOneStream returns why the stream ended, or nil if tell ended it.
func (c *Client) watchOneStream(ctx context.Context, request *fanfoldv1.WatchHomeFeedRequest, tell func(*fanfoldv1.NewPosts) bool) *Error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := c.WatchHomeFeed(ctx, request)
	heard := false
	for err == nil {
		var reply *fanfoldv1.WatchHomeFeedResponse
		if reply, err = stream.Recv(); err == nil {
			if heard = true; !tell(reply.GetNewPosts()) {
				return nil
			}
		}
	}
	// A proxy may end a stream with OK. nginx resets one whose server dies, which reads as Internal.
	var failure *Error
	if !errors.As(err, &failure) || heard && failure.Code == codes.Internal && failure.Reason == "" {
		return &Error{Code: codes.Unavailable, Message: "the stream was cut"}
	}
	return failure
}
