package fanfold_test

import (
	"crypto/rand"
	"testing"

	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

// mention notifies the user of a new post, in a group of its own.
func mention(t *testing.T, client *fanfold.Client, user string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		request := &pb.CreatePostRequest{AuthorId: rand.Text(), Text: text, MentionedUserIds: []string{user}}
		_, err := client.CreatePost(t.Context(), request)
		check(t, err)
	}
	_, err := client.Admin.WaitForFanout(within(t, patience), &pb.WaitForFanoutRequest{})
	check(t, err)
}

func unread(t *testing.T, client *fanfold.Client, user string) int32 {
	t.Helper()
	reply, err := client.CountUnreadNotifications(t.Context(), &pb.CountUnreadNotificationsRequest{UserId: user})
	check(t, err)
	return reply.GetUnreadCount()
}

func markRequest(t *testing.T, client *fanfold.Client, user string) *pb.MarkNotificationsReadRequest {
	t.Helper()
	page, err := client.ListNotifications(t.Context(), &pb.ListNotificationsRequest{UserId: user})
	check(t, err)
	return &pb.MarkNotificationsReadRequest{UserId: user, ReadToken: page.GetReadToken()}
}

func TestNotificationsArePagedAndMarkedInABatch(t *testing.T) {
	client, user := connect(t, fanfold.Config{}), rand.Text()
	mention(t, client, user, "rye", "spelt", "oat")

	var texts []string
	pages := fanfold.Pages(t.Context(), client.ListNotifications, &pb.ListNotificationsRequest{UserId: user, PageSize: 2})
	for group, err := range fanfold.Flatten(pages, (*pb.ListNotificationsResponse).GetGroups) {
		check(t, err)
		texts = append(texts, group.GetPost().GetText())
	}
	equal(t, texts, []string{"oat", "spelt", "rye"})
	equal(t, unread(t, client, user), 3)

	mark := &pb.Write_MarkNotificationsRead{MarkNotificationsRead: markRequest(t, client, user)}
	reply, err := client.BatchWrite(t.Context(), &pb.BatchWriteRequest{Requests: []*pb.Write{{Request: mark}}})
	check(t, err)
	equal(t, reply.GetResults()[0].GetError(), nil)
	equal(t, unread(t, client, user), 0)
}

func TestAMarkWhoseReplyIsLostIsRepeatedWithItsRequestID(t *testing.T) {
	client, user := connect(t, fanfold.Config{}), rand.Text()
	mention(t, client, user, "rye")
	lossy := &wire{fault: func(call attempt) error {
		if err := call.send(); err != nil || call.number > 1 {
			return err
		}
		return refusal(codes.Unavailable, 0)
	}}

	_, err := lossy.connect(t, fanfold.Config{}).MarkNotificationsRead(t.Context(), markRequest(t, client, user))

	check(t, err)
	idOf := func(i int) string { return lossy.seen()[i].request.(*pb.MarkNotificationsReadRequest).GetRequestId() }
	equal(t, idOf(0) != "" && idOf(0) == idOf(1), true)
	equal(t, unread(t, client, user), 0)
}

func TestAWatchOfTheBadgeOutlivesItsStreamsAndRepeatsNoCount(t *testing.T) {
	t.Parallel()
	client, user := connect(t, fanfold.Config{}), rand.Text()
	watcher, _ := connectWithBriefStreams(t, refusal(codes.Unavailable, 0))

	var counts []int32
	for badge, err := range watcher.WatchUnread(within(t, patience), &pb.WatchUnreadNotificationsRequest{UserId: user}) {
		check(t, err)
		if counts = append(counts, badge.GetUnreadCount()); len(counts) == 3 {
			break
		}
		mention(t, client, user, "rye")
	}

	equal(t, counts, []int32{0, 1, 2})
}
