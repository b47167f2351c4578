package fanfold

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"google.golang.org/grpc"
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
	// Each message holds the whole count, so a new stream needs no place to resume from.
	same := func(*fanfoldv1.NewPosts) *fanfoldv1.WatchHomeFeedRequest { return request }
	return watch(ctx, c.channel, c.WatchHomeFeed, same, (*fanfoldv1.WatchHomeFeedResponse).GetNewPosts)
}

// WatchUnread ranges over the count of a user's unread notifications: at once, and again whenever
// it changes. It reconnects and ends as [Client.Watch] does.
func (c *Client) WatchUnread(ctx context.Context, request *fanfoldv1.WatchUnreadNotificationsRequest) iter.Seq2[*fanfoldv1.WatchUnreadNotificationsResponse, error] {
	same := func(*fanfoldv1.WatchUnreadNotificationsResponse) *fanfoldv1.WatchUnreadNotificationsRequest {
		return request
	}
	return watch(ctx, c.channel, c.WatchUnreadNotifications, same, wholeReply)
}

// WatchEvents ranges over pages of events: one at once, and more as events come. Save a page's
// Cursor once you have dealt with its Events, of which there may be none. With FromNow, "now" is
// when the loop gets its first page.
//
// It reconnects and ends as [Client.Watch] does. A new stream starts at the latest cursor that the
// loop was given, so no event is missed. If events after that cursor are no longer kept, the error
// matches [ErrCursorExpired]. The request is never changed.
func (c *Client) WatchEvents(ctx context.Context, request *fanfoldv1.WatchEventsRequest) iter.Seq2[*fanfoldv1.WatchEventsResponse, error] {
	resumed := func(told *fanfoldv1.WatchEventsResponse) *fanfoldv1.WatchEventsRequest {
		// The server ignores FromNow once the request has a cursor.
		next := &fanfoldv1.WatchEventsRequest{}
		proto.Merge(next, request)
		next.Cursor = cmp.Or(told.GetCursor(), next.Cursor)
		return next
	}
	return watch(ctx, c.channel, c.Admin.WatchEvents, resumed, wholeReply)
}

func wholeReply[Reply any](reply Reply) Reply { return reply }

// streamMethod is a generated method that opens a stream, such as WatchHomeFeed.
type streamMethod[Request, Reply any] func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Reply], error)

// watch yields newsOf each reply, unless that repeats the last value, and reopens broken streams.
// requestAfter gives each stream's request from the last value, which is nil at first.
func watch[Request, Reply any, News proto.Message](
	ctx context.Context, c *channel, method streamMethod[Request, Reply],
	requestAfter func(News) Request, newsOf func(*Reply) News,
) iter.Seq2[News, error] {
	return func(yield func(News, error) bool) {
		retries := c.newRetries()
		var told, none News
		tell := func(reply *Reply) bool {
			news := newsOf(reply)
			if proto.Equal(news, told) {
				return true
			}
			told, retries = proto.CloneOf(news), c.endlessRetries()
			return yield(news, nil)
		}
		for {
			failure := watchOneStream(ctx, method, requestAfter(told), tell)
			if failure == nil {
				return
			}
			if failure = retries.pause(ctx, failure); failure != nil {
				yield(none, failure)
				return
			}
		}
	}
}

// watchOneStream returns why the stream ended, or nil if tell ended it.
func watchOneStream[Request, Reply any](
	ctx context.Context, method streamMethod[Request, Reply], request Request, tell func(*Reply) bool,
) *Error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := method(ctx, request)
	heard := false
	for err == nil {
		var reply *Reply
		if reply, err = stream.Recv(); err == nil {
			if heard = true; !tell(reply) {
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
