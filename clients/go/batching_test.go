package fanfold_test

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

type outcome struct {
	page *pb.GetHomeFeedResponse
	err  error
}

func start(ctx context.Context, client *fanfold.Client, request *pb.GetHomeFeedRequest) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		page, err := client.GetHomeFeed(ctx, request)
		done <- outcome{page, err}
	}()
	return done
}

func home(user string) *pb.GetHomeFeedRequest { return &pb.GetHomeFeedRequest{UserId: user} }

func isFeedOf(t *testing.T, got outcome, author string) {
	t.Helper()
	check(t, got.err)
	equal(t, len(got.page.GetItems()), 1)
	equal(t, got.page.GetItems()[0].GetPost().GetText(), author)
	equal(t, got.page.GetRefreshToken() != "", true)
}

func startMany(t *testing.T, client *fanfold.Client, request *pb.GetHomeFeedRequest, count int) (reads []<-chan outcome) {
	for range count {
		reads = append(reads, start(t.Context(), client, request))
	}
	return reads
}

func areFeedsOf(t *testing.T, reads []<-chan outcome, author string) {
	t.Helper()
	for _, read := range reads {
		isFeedOf(t, <-read, author)
	}
}

func TestConcurrentReadsShareACallAndEachGetsItsOwnResult(t *testing.T) {
	sent, one, other := &batches{}, newAuthor(t), newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 3})
	bad := &pb.GetHomeFeedRequest{UserId: one, PageToken: "nonsense"}

	first, refused, last := start(t.Context(), client, home(one)), start(t.Context(), client, bad), start(t.Context(), client, home(other))

	isFeedOf(t, <-first, one)
	isFeedOf(t, <-last, other)
	_, err := connect(t, fanfold.Config{}).GetHomeFeed(t.Context(), bad)
	equal(t, failure(t, (<-refused).err, codes.InvalidArgument), failure(t, err, codes.InvalidArgument))
	equal(t, sent.sizes(), []int{3})
}

func TestALoneCallerNeverWaits(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.connect(t, fanfold.Config{BatchWindow: time.Hour})

	isFeedOf(t, <-start(t.Context(), client, home(author)), author)
	failure(t, (<-start(t.Context(), client, home(""))).err, codes.InvalidArgument)
	isFeedOf(t, <-start(t.Context(), client, home(author)), author)

	equal(t, sent.sizes(), []int{alone, alone, alone})
}

func TestBatchingCanBeTurnedOff(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{DisableBatching: true, MaxBatchSize: 2})

	areFeedsOf(t, startMany(t, client, home(author), 2), author)

	equal(t, sent.sizes(), []int{alone, alone})
}

func TestAStuckCallDoesNotHoldUpLaterOnes(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.connect(t, fanfold.Config{})
	held := sent.occupy(t, client)

	areFeedsOf(t, startMany(t, client, home(author), 3), author)

	equal(t, len(held), 0)
}

func TestAStuckReaderHoldsUpNeitherItsBatchNorTheNextRead(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 3})
	held := start(t.Context(), client, home(stuck))

	areFeedsOf(t, startMany(t, client, home(author), 2), author)
	isFeedOf(t, <-start(t.Context(), client, home(author)), author)

	equal(t, len(held), 0)
	sent.release(nil)
	check(t, (<-held).err)
	equal(t, sent.sizes(), []int{3, alone})
}

func TestAStreamThatBreaksCostsOnlyTheUnansweredReadAnAttempt(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 3})
	held := start(t.Context(), client, home(stuck))
	areFeedsOf(t, startMany(t, client, home(author), 2), author)

	sent.release(refusal(codes.Unavailable, 0))

	check(t, (<-held).err)
	equal(t, sent.sizes(), []int{3, alone})
}

func TestABatchKeepsToItsLimitsOnItemsAndBytes(t *testing.T) {
	for fit, request := range map[int]*pb.GetHomeFeedRequest{
		22: {UserId: "a", PageSize: 90},
		16: {UserId: "a", PageToken: strings.Repeat("x", 32_000)},
	} {
		sent := &batches{}
		client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 100})

		for _, read := range startMany(t, client, request, fit+2) {
			<-read
		}

		equal(t, sent.sizes()[0], fit)
	}
}

func TestARequestThatWouldSpoilABatchGoesAlone(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})
	good := start(t.Context(), client, home(author))

	failure(t, (<-start(t.Context(), client, home("\xff"))).err, codes.Internal)
	failure(t, (<-start(t.Context(), client, home(strings.Repeat("x", 600_000)))).err, codes.InvalidArgument)
	isFeedOf(t, <-start(t.Context(), client, &pb.GetHomeFeedRequest{UserId: author, PageSize: 5_000}), author)

	areFeedsOf(t, append(startMany(t, client, home(author), 1), good), author)
	equal(t, slices.Max(sent.sizes()), 2)
}

func TestEachReadKeepsItsOwnDeadlineAndCancellation(t *testing.T) {
	sent := &batches{}
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 3})
	cancellable, cancel := context.WithCancel(within(t, time.Hour))
	request := home(stuck)
	staying, cancelled := start(within(t, math.MaxInt64), client, home(stuck)), start(cancellable, client, request)
	expiring := start(within(t, time.Second), client, home(stuck))
	batch := sent.first(t)

	cancel()
	equal(t, errors.Is((<-cancelled).err, context.Canceled), true)
	equal(t, errors.Is((<-expiring).err, context.DeadlineExceeded), true)
	request.UserId = "changed"
	sent.release(nil)

	check(t, (<-staying).err)
	equal(t, strings.Contains(batch.request.String(), "changed"), false)
	ms := slices.Sorted(slices.Values(batch.request.GetTimeoutsMs()))
	equal(t, ms[0] == 0 && 0 < ms[1] && ms[1] <= 1_000 && 1_000 < ms[2] && ms[2] <= 3_600_000, true)
	equal(t, sent.sizes(), []int{3})
}

func TestABatchIsCancelledWhenNobodyWaitsForIt(t *testing.T) {
	sent := &batches{}
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})
	ctx, cancel := context.WithCancel(within(t, time.Hour))
	start(ctx, client, home(stuck))
	start(ctx, client, home(stuck))
	batch := sent.first(t)

	cancel()

	until(t, func() bool { return batch.ctx.Err() == context.Canceled })
}

func TestAReadThatGaveUpBeforeItsBatchLeftIsNotSent(t *testing.T) {
	sent, author := &batches{}, newAuthor(t)
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	failure(t, (<-start(ctx, client, home("gone"))).err, codes.Canceled)

	areFeedsOf(t, startMany(t, client, home(author), 2), author)

	equal(t, slices.Max(sent.sizes()), 2)
}

func TestClosingEndsTheReadsThatWait(t *testing.T) {
	sent := &batches{}
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})
	reads := startMany(t, client, home(stuck), 3)
	sent.first(t)

	client.Close()

	for _, read := range reads {
		failure(t, (<-read).err, codes.Canceled)
	}
}

func TestAfterARefusalReadsGoAloneAtNoCostInAttempts(t *testing.T) {
	author := newAuthor(t)
	for _, ending := range []error{
		refusal(codes.Unimplemented, 0), refusal(codes.InvalidArgument, 0), refusal(codes.ResourceExhausted, 0),
		refusal(codes.Unauthenticated, 0), io.EOF,
	} {
		sent := &batches{ending: ending}
		client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2, MaxAttempts: 1})

		areFeedsOf(t, startMany(t, client, home(author), 2), author)
		areFeedsOf(t, startMany(t, client, home(author), 4), author)

		equal(t, sent.sizes(), []int{2, alone, alone, alone, alone, alone, alone})
	}
}

func TestAnOverloadedServerGivesEachCallerItsOwnError(t *testing.T) {
	sent := &batches{ending: refusal(codes.ResourceExhausted, time.Hour)}
	client := sent.busyClient(t, fanfold.Config{MaxBatchSize: 2})

	for _, read := range startMany(t, client, home("a"), 2) {
		equal(t, failure(t, (<-read).err, codes.ResourceExhausted).RetryAfter, time.Hour)
	}

	equal(t, sent.sizes(), []int{2})
}

func TestByDefaultACrowdIsBatchedAndNobodyGetsAnothersFeed(t *testing.T) {
	sent := &batches{}
	client := sent.connect(t, fanfold.Config{})
	var crowd sync.WaitGroup
	for caller := range 24 {
		author := newAuthor(t)
		crowd.Go(func() {
			for round := range 40 {
				ctx, cancel := context.WithCancel(within(t, patience))
				defer cancel()
				if (caller+round)%3 == 0 {
					time.AfterFunc(time.Duration(round)*200*time.Microsecond, cancel)
				}
				page, err := client.GetHomeFeed(ctx, home(author))
				if errors.Is(err, context.Canceled) && ctx.Err() != nil {
					continue
				}
				if items := page.GetItems(); len(items) != 1 || items[0].GetPost().GetText() != author {
					t.Errorf("%s got %v, %v", author, page, err)
				}
			}
		})
	}
	crowd.Wait()
	equal(t, slices.Max(sent.sizes()) > 1, true)
}
