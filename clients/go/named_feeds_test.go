package fanfold_test

import (
	"crypto/rand"
	"testing"

	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

var photos = &pb.FeedFilter{Labels: []string{"photo"}}

// postLabelled makes a post whose ID is its author and its text, and waits until it is in its feeds.
func postLabelled(t *testing.T, client *fanfold.Client, author, text, label string, feeds ...string) {
	t.Helper()
	_, err := client.CreatePost(t.Context(), &pb.CreatePostRequest{
		AuthorId: author, PostId: author + text, Text: text, Labels: []string{label}, FeedIds: feeds,
	})
	check(t, err)
	_, err = client.Admin.WaitForFanout(t.Context(), &pb.WaitForFanoutRequest{})
	check(t, err)
}

func TestFeedsWhoseRepliesAreLostAreCreatedOnceAndListedPastOnePage(t *testing.T) {
	lossy := &wire{fault: func(call attempt) error {
		if err := call.send(); err != nil || call.number%2 == 0 {
			return err
		}
		return refusal(codes.Unavailable, 0)
	}}
	client, owner := lossy.connect(t, fanfold.Config{}), rand.Text()
	for _, name := range []string{"pins", "saved"} {
		request := &pb.CreateFeedRequest{OwnerId: owner, FeedId: owner + name, Kind: pb.FeedKind_FEED_KIND_COLLECTION}
		_, err := client.CreateFeed(t.Context(), request)
		check(t, err)
	}
	equal(t, len(lossy.seen()), 4)

	var listed []string
	pages := fanfold.Pages(t.Context(), client.ListFeeds, &pb.ListFeedsRequest{UserId: owner, PageSize: 1})
	for feed, err := range fanfold.Flatten(pages, (*pb.ListFeedsResponse).GetFeeds) {
		check(t, err)
		listed = append(listed, feed.GetFeedId())
	}
	equal(t, listed, []string{owner + "saved", owner + "pins"})
}

func TestATopicIsPagedWithItsFilter(t *testing.T) {
	client, author, topic := connect(t, fanfold.Config{}), rand.Text(), "#"+rand.Text()
	postLabelled(t, client, author, "rye", "photo", topic)
	postLabelled(t, client, author, "oat", "note", topic)
	postLabelled(t, client, author, "spelt", "photo", topic)

	request := &pb.GetFeedRequest{FeedId: topic, Filter: photos, PageSize: 1}

	equal(t, texts(t, fanfold.Items(t.Context(), client.GetFeed, request)), []string{"spelt", "rye"})
}

func TestAWatchCountsOnlyWhatPassesItsFilter(t *testing.T) {
	client, reader := connect(t, fanfold.Config{}), newAuthor(t)
	page, err := client.GetHomeFeed(t.Context(), &pb.GetHomeFeedRequest{UserId: reader, Filter: photos})
	check(t, err)
	postLabelled(t, client, reader, "oat", "note")

	var counts []int32
	request := &pb.WatchHomeFeedRequest{UserId: reader, RefreshToken: page.GetRefreshToken(), Filter: photos}
	for news, err := range client.Watch(within(t, patience), request) {
		check(t, err)
		if counts = append(counts, news.GetCount()); len(counts) == 2 {
			break
		}
		postLabelled(t, client, reader, "rye", "photo")
	}

	equal(t, counts, []int32{0, 1})
}

func TestEachReadOfABatchKeepsItsOwnFilterAndStart(t *testing.T) {
	plain, sent, reader := connect(t, fanfold.Config{}), &batches{}, rand.Text()
	postLabelled(t, plain, reader, "oat", "note")
	postLabelled(t, plain, reader, "rye", "photo")
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})

	filtered := start(t.Context(), client, &pb.GetHomeFeedRequest{UserId: reader, Filter: photos})
	resumed := start(t.Context(), client, &pb.GetHomeFeedRequest{UserId: reader, StartPostId: reader + "oat"})

	isFeedOf(t, <-filtered, "rye")
	isFeedOf(t, <-resumed, "oat")
	equal(t, sent.sizes(), []int{2})
}
