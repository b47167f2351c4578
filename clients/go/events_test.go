package fanfold_test

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

// briefStream fails after its first message.
type briefStream struct {
	grpc.ClientStream
	failure error
	heard   bool
}

func (s *briefStream) RecvMsg(message any) error {
	if s.heard {
		return s.failure
	}
	s.heard = true
	return s.ClientStream.RecvMsg(message)
}

// connectWithBriefStreams also returns the number of streams that the client has opened.
func connectWithBriefStreams(t *testing.T, failure error) (*fanfold.Client, *int) {
	t.Helper()
	opened := 0
	cutting := grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
		opened++
		stream, err := open(ctx, desc, conn, method, opts...)
		return &briefStream{ClientStream: stream, failure: failure}, err
	})
	return connect(t, fanfold.Config{MaxAttempts: 2, DialOptions: []grpc.DialOption{cutting}}), &opened
}

func TestAWatchOfEventsFromNowMissesNothingBetweenItsStreams(t *testing.T) {
	client, user := connect(t, fanfold.Config{}), rand.Text()
	block := func(targets ...string) {
		for _, target := range targets {
			_, err := client.Block(t.Context(), &pb.BlockRequest{UserId: user, TargetId: target})
			check(t, err)
		}
	}
	block("earlier")
	watcher, _ := connectWithBriefStreams(t, refusal(codes.Unavailable, 0))
	request := &pb.WatchEventsRequest{FromNow: true, PageSize: 2, Types: []pb.EventType{pb.EventType_EVENT_TYPE_BLOCKED}}

	var start string
	var targets []string
	for page, err := range watcher.WatchEvents(within(t, patience), request) {
		check(t, err)
		if start == "" {
			start = page.GetCursor()
			block("ann", "bob", "cy")
		}
		for _, event := range page.GetEvents() {
			targets = append(targets, event.GetTargetId())
		}
		if len(targets) >= 3 {
			break
		}
	}

	equal(t, targets, []string{"ann", "bob", "cy"})
	equal(t, request.GetCursor(), "")
	listed, err := client.Admin.ListEvents(t.Context(), &pb.ListEventsRequest{Cursor: start, Types: request.Types})
	check(t, err)
	equal(t, len(listed.GetEvents()), 3)
}

func TestAnExpiredCursorEndsAWatchWithItsOwnError(t *testing.T) {
	expired := &fanfold.Error{Code: codes.OutOfRange, Reason: "CURSOR_EXPIRED"}
	watcher, opened := connectWithBriefStreams(t, expired.GRPCStatus().Err())

	var last error
	for _, last = range watcher.WatchEvents(within(t, patience), &pb.WatchEventsRequest{FromNow: true}) {
	}

	failure(t, last, codes.OutOfRange)
	equal(t, errors.Is(last, fanfold.ErrCursorExpired), true)
	equal(t, *opened, 1)
	equal(t, errors.Is(&fanfold.Error{Code: codes.OutOfRange}, fanfold.ErrCursorExpired), false)
}
