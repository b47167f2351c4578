package fanfold

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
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

// Items ranges over the items of a home feed, a named feed, a profile or a post's replies.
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

func withPageToken[Q PagedRequest](request Q, token string) Q {
	next := request.ProtoReflect().New()
	proto.Merge(next.Interface(), request)
	next.Set(next.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(token))
	return next.Interface().(Q)
}
