package fanfold_test

import (
	"crypto/rand"
	"testing"

	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

var withUsers = []pb.Include{pb.Include_INCLUDE_USERS}

// chain makes posts that each reply to the one before. Each has an author of its own, and one string
// is its ID, its text, its author's ID and their payload.
func chain(t *testing.T, client *fanfold.Client, length int) (ids []string) {
	t.Helper()
	for parent := ""; len(ids) < length; parent = ids[len(ids)-1] {
		id := rand.Text()
		_, err := client.UpdateUser(t.Context(), &pb.UpdateUserRequest{UserId: id, Payload: []byte(id)})
		check(t, err)
		_, err = client.CreatePost(t.Context(), &pb.CreatePostRequest{AuthorId: id, PostId: id, Text: id, ReplyToPostId: parent})
		check(t, err)
		ids = append(ids, id)
	}
	return ids
}

func TestEachItemOfAThreadComesAfterItsAuthorIsGathered(t *testing.T) {
	client, users := connect(t, fanfold.Config{}), fanfold.Users{}
	ids := chain(t, client, 4)
	request := &pb.GetThreadRequest{PostId: ids[0], PageSize: 1, Include: withUsers}

	var names []string
	for item, err := range fanfold.Items(t.Context(), fanfold.GatherUsers(users, client.GetThread), request) {
		check(t, err)
		names = append(names, string(users[item.GetPost().GetAuthorId()].GetPayload()))
	}

	equal(t, names, ids[1:])
	equal(t, len(users), 4)
	_, err := fanfold.GatherUsers(users, client.GetThread)(t.Context(), &pb.GetThreadRequest{PostId: rand.Text()})
	failure(t, err, codes.NotFound)
}

func TestEachReadOfABatchHasTheUsersThatItAskedFor(t *testing.T) {
	author, calls := chain(t, connect(t, fanfold.Config{}), 1)[0], &batches{}
	client := calls.busyClient(t, fanfold.Config{MaxBatchSize: 2})

	first := start(t.Context(), client, &pb.GetHomeFeedRequest{UserId: author, Include: withUsers})
	second := start(t.Context(), client, home(author))

	drawn, plain := <-first, <-second
	check(t, drawn.err)
	check(t, plain.err)
	equal(t, calls.sizes(), []int{2})
	equal(t, string(drawn.page.GetUsers()[author].GetPayload()), author)
	equal(t, len(plain.page.GetUsers()), 0)
}

func TestARetriedModerationOrHideDoesNotUndoALaterOne(t *testing.T) {
	client, ctx := connect(t, fanfold.Config{}), t.Context()
	ids := chain(t, client, 2)
	replies := func() []string {
		return texts(t, fanfold.Items(ctx, client.GetThread, &pb.GetThreadRequest{PostId: ids[0]}))
	}
	moderate := &pb.ModerateRequest{PostId: ids[1], State: pb.ModerationState_MODERATION_STATE_HIDDEN}
	hide := &pb.HideReplyRequest{UserId: ids[0], PostId: ids[1], Hidden: true}
	undo := &pb.BatchWriteRequest{Requests: []*pb.Write{
		{Request: &pb.Write_Moderate{Moderate: &pb.ModerateRequest{PostId: ids[1], State: pb.ModerationState_MODERATION_STATE_VISIBLE}}},
		{Request: &pb.Write_HideReply{HideReply: &pb.HideReplyRequest{UserId: ids[0], PostId: ids[1]}}},
	}}
	// Each write's first reply is lost, and the write is undone before it is sent again.
	lossy := &wire{fault: func(call attempt) error {
		if err := call.send(); err != nil || call.number%2 == 0 {
			return err
		}
		equal(t, replies(), nil)
		reviewed := fanfold.Items(ctx, client.Admin.ReviewPosts, &pb.ReviewPostsRequest{AuthorId: ids[1]})
		for item, err := range reviewed {
			check(t, err)
			equal(t, item.GetModeration().GetState() == moderate.State, call.method == "Moderate")
		}
		_, err := client.BatchWrite(ctx, undo)
		check(t, err)
		return refusal(codes.Unavailable, 0)
	}}
	retrying := lossy.connect(t, fanfold.Config{})

	_, err := retrying.Admin.Moderate(ctx, moderate)
	check(t, err)
	equal(t, replies(), ids[1:])
	_, err = retrying.HideReply(ctx, hide)
	check(t, err)
	equal(t, replies(), ids[1:])
	equal(t, lossy.methods(), []string{"Moderate", "Moderate", "HideReply", "HideReply"})
}
