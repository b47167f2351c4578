package fanfold_test

import (
	"context"
	"errors"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

func TestAnErrorHasTheServersReasonAndIsStillAStatus(t *testing.T) {
	_, err := connect(t, fanfold.Config{}).Follow(t.Context(), &pb.FollowRequest{UserId: "a", TargetId: "a"})

	refused := failure(t, err, codes.InvalidArgument)
	equal(t, []string{refused.Reason, refused.Field}, []string{"INVALID_FIELD", "target_id"})
	equal(t, err.Error(), "fanfold: InvalidArgument (INVALID_FIELD): "+refused.Message)
	equal(t, errors.Is(err, context.Canceled), false)
	equal(t, status.Code(err), codes.InvalidArgument)
	equal(t, status.Convert(err).Details()[0].(*errdetails.ErrorInfo).GetReason(), "INVALID_FIELD")
}

func TestANilRequestIsAnEmptyOne(t *testing.T) {
	client := connect(t, fanfold.Config{})

	_, err := client.CreatePost(t.Context(), nil)
	failure(t, err, codes.InvalidArgument)
	_, err = client.GetHomeFeed(t.Context(), nil)
	failure(t, err, codes.InvalidArgument)
}

func TestAClosedClientRefusesCalls(t *testing.T) {
	client := connect(t, fanfold.Config{})
	check(t, client.Close())
	check(t, client.Close())

	_, err := client.GetUser(t.Context(), &pb.GetUserRequest{UserId: "a"})

	failure(t, err, codes.Canceled)
}
