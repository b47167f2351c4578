package fanfold_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

func dropped(t *testing.T, err error) {
	t.Helper()
	equal(t, failure(t, err, codes.Unavailable).Reason, "CALL_DROPPED")
	equal(t, errors.Is(err, context.Canceled), false)
}

func TestACallOrStreamThatTheServerDropsIsTriedAgainAndThenUnavailable(t *testing.T) {
	var calls atomic.Int32
	dropping := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		calls.Add(1)
		return refusal(codes.Canceled, 0)
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go dropping.Serve(listener)
	defer dropping.Stop()
	client := connect(t, fanfold.Config{Address: listener.Addr().String(), MaxAttempts: 2})

	_, err = client.CreatePost(t.Context(), &pb.CreatePostRequest{RequestId: "mine"})
	dropped(t, err)
	equal(t, failure(t, err, codes.Unavailable).RequestID, "mine")
	for _, err := range client.Watch(t.Context(), &pb.WatchHomeFeedRequest{}) {
		dropped(t, err)
	}
	equal(t, calls.Load(), 4)

	stream, err := client.StreamHomeFeeds(t.Context(), &pb.StreamHomeFeedsRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	dropped(t, err)
}

func TestEachReadOfADroppedBatchIsUnavailable(t *testing.T) {
	dropping := &batches{ending: refusal(codes.Canceled, 0)}
	client := dropping.busyClient(t, fanfold.Config{MaxBatchSize: 2, MaxAttempts: 1})

	first, second := start(t.Context(), client, home("a")), start(t.Context(), client, home("b"))

	dropped(t, (<-first).err)
	dropped(t, (<-second).err)
	equal(t, dropping.sizes(), []int{2})
}
