package fanfold

import (
	"context"
	"iter"
	"maps"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"fanfold/clients/go/fanfoldv1"
)

// PagedRequest is the request of a paged method.
type PagedRequest interface {
	proto.Message
	GetPageToken() string
}

// Page is the reply of a paged method.
type Page interface {
	GetNextPageToken() string
}

// Pages ranges over the replies of a paged method, such as client.GetHomeFeed, and fetches each
// when it is needed. Only an empty token ends it, never a short page. An error is its last value:
// to resume, put the latest page's NextPageToken in the request, which Pages never changes.
func Pages[Q PagedRequest, P Page](
	ctx context.Context, method func(context.Context, Q, ...grpc.CallOption) (P, error), request Q,
) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		var none P
		for next := request; ; {
			page, err := method(ctx, next)
			if err != nil {
				yield(none, err)
				return
			}
			token := page.GetNextPageToken()
			if token != "" && token == next.GetPageToken() {
				yield(none, &Error{Code: codes.Internal, Message: "the page token did not move forward"})
				return
			}
			if !yield(page, nil) || token == "" {
				return
			}
			next = withPageToken(request, token)
		}
	}
}

// Items ranges over the items of a home feed, a named feed, a profile, a thread or a post's replies,
// and over those that moderators list or review.
func Items[Q PagedRequest, P interface {
	Page
	GetItems() []T
}, T any](
	ctx context.Context, method func(context.Context, Q, ...grpc.CallOption) (P, error), request Q,
) iter.Seq2[T, error] {
	return Flatten(Pages(ctx, method, request), P.GetItems)
}

// Flatten ranges over the entries of any pages, given their getter, such as
// (*fanfoldv1.ListFollowsResponse).GetFollows.
func Flatten[P, T any](pages iter.Seq2[P, error], entries func(P) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, err := range pages {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, entry := range entries(page) {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// Users holds accounts by their IDs. The getters of a missing one return zero values.
type Users map[string]*fanfoldv1.User

// GatherUsers wraps a method so that it adds the users of each reply to the map, which must not be
// nil. Give the result to [Items] or [Pages], and ask for INCLUDE_USERS: an item's author is then in
// the map when the item comes. Like the map, the result is for one goroutine at a time.
func GatherUsers[Q any, P interface {
	GetUsers() map[string]*fanfoldv1.User
}](
	users Users, method func(context.Context, Q, ...grpc.CallOption) (P, error),
) func(context.Context, Q, ...grpc.CallOption) (P, error) {
	return func(ctx context.Context, request Q, opts ...grpc.CallOption) (P, error) {
		page, err := method(ctx, request, opts...)
		if err == nil {
			maps.Copy(users, page.GetUsers())
		}
		return page, err
	}
}

func withPageToken[Q PagedRequest](request Q, token string) Q {
	next := request.ProtoReflect().New()
	proto.Merge(next.Interface(), request)
	next.Set(next.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(token))
	return next.Interface().(Q)
}
