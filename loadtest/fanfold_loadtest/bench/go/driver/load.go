package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	pb "fanfold/clients/go/fanfoldv1"

	"google.golang.org/protobuf/proto"
)

const closedLoopTimeout, openLoopTimeout = 30 * time.Second, time.Second

// load carries out one order.
type load struct {
	order
	feeds   pb.FeedServiceClient
	calls   sync.WaitGroup
	mutex   sync.Mutex
	outcome outcome
}

func (l *load) run(ctx context.Context) outcome {
	switch {
	case l.Callers > 0:
		l.closedLoop(ctx)
	case l.Rate > 0:
		l.openLoop(ctx)
	default:
		l.eachReader(ctx)
	}
	return l.outcome
}

// closedLoop has each caller make its next call as soon as its last is answered.
func (l *load) closedLoop(ctx context.Context) {
	end := time.Now().Add(duration(l.Seconds))
	for range l.Callers {
		l.calls.Go(func() {
			for time.Now().Before(end) {
				if deadline := time.Now().Add(closedLoopTimeout); l.Unread > 0 {
					l.readBadge(ctx, deadline, l.Readers[rand.IntN(len(l.Readers))])
				} else {
					l.record(l.read(ctx, deadline, l.randomReaders()))
				}
			}
		})
	}
	l.calls.Wait()
}

// openLoop starts calls at Poisson arrivals, whether or not the server keeps up, and times each
// from when it was due. Calls that are due during the warm-up are not counted.
func (l *load) openLoop(ctx context.Context) {
	var latencies []time.Duration
	due := time.Now()
	countedFrom := due.Add(duration(l.WarmUpSeconds))
	end := countedFrom.Add(duration(l.Seconds))
	for ; due.Before(end); due = due.Add(duration(rand.ExpFloat64() / l.Rate)) {
		time.Sleep(time.Until(due))
		due := due
		l.calls.Go(func() {
			feeds, err := l.read(ctx, due.Add(openLoopTimeout), l.randomReaders())
			if latency := time.Since(due); !due.Before(countedFrom) {
				l.record(feeds, err)
				l.mutex.Lock()
				latencies = append(latencies, latency)
				l.mutex.Unlock()
			}
		})
	}
	l.calls.Wait()
	if slices.Sort(latencies); len(latencies) > 0 {
		l.outcome.P99Ms = 1000 * latencies[len(latencies)*99/100].Seconds()
	}
}

// eachReader reads all the pages at once, so that they are batched as they are under load.
func (l *load) eachReader(ctx context.Context) {
	l.outcome.Feeds = make([][]byte, len(l.Readers))
	size := max(l.BatchSize, 1)
	for start := 0; start < len(l.Readers); start += size {
		l.calls.Go(func() {
			var readers []int
			for at := start; at < min(start+size, len(l.Readers)); at++ {
				readers = append(readers, at)
			}
			feeds, err := l.read(ctx, time.Now().Add(closedLoopTimeout), readers)
			l.record(feeds, err)
			for i, feed := range feeds {
				l.outcome.Feeds[start+i], _ = proto.Marshal(feed) // It has just been parsed.
			}
		})
	}
	l.calls.Wait()
}

// randomReaders gives places in Readers.
func (l *load) randomReaders() []int {
	readers := make([]int, max(l.BatchSize, 1))
	for i := range readers {
		readers[i] = rand.IntN(len(l.Readers))
	}
	return readers
}

// read makes one call. In a batch, a reader whose read failed has a nil page.
func (l *load) read(ctx context.Context, deadline time.Time, readers []int) ([]*pb.GetHomeFeedResponse, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if len(l.Feeds) > 0 {
		return l.readNamed(ctx, readers[0])
	}
	requests := make([]*pb.GetHomeFeedRequest, len(readers))
	for i, reader := range readers {
		requests[i] = &pb.GetHomeFeedRequest{UserId: l.Readers[reader], PageSize: int32(l.PageSize), Include: l.Include}
		if l.Ranked {
			requests[i].Order = pb.FeedOrder_FEED_ORDER_RANKED
		}
		if l.Label != "" {
			requests[i].Filter = &pb.FeedFilter{Labels: []string{l.Label}}
		}
	}
	if l.BatchSize == 0 {
		feed, err := l.feeds.GetHomeFeed(ctx, requests[0])
		return []*pb.GetHomeFeedResponse{feed}, err
	}
	reply, err := l.feeds.BatchGetHomeFeeds(ctx, &pb.BatchGetHomeFeedsRequest{Requests: requests})
	feeds := make([]*pb.GetHomeFeedResponse, len(readers))
	for i, result := range reply.GetResults() {
		feeds[i] = result.GetFeed()
	}
	return feeds, err
}

// readNamed gives a named feed's page as a home page, so that both are checked alike.
func (l *load) readNamed(ctx context.Context, reader int) ([]*pb.GetHomeFeedResponse, error) {
	request := &pb.GetFeedRequest{ViewerId: l.Readers[reader], FeedId: l.Feeds[reader], PageSize: int32(l.PageSize)}
	if l.Popular {
		request.Order = pb.FeedOrder_FEED_ORDER_POPULAR
	}
	feed, err := l.feeds.GetFeed(ctx, request)
	return []*pb.GetHomeFeedResponse{{Items: feed.GetItems(), Degraded: feed.GetDegraded()}}, err
}

// readBadge makes one call, and records whether its count was right.
func (l *load) readBadge(ctx context.Context, deadline time.Time, reader string) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	badge, err := l.feeds.CountUnreadNotifications(ctx, &pb.CountUnreadNotificationsRequest{UserId: reader})
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err != nil {
		l.outcome.Failure = cmp.Or(l.outcome.Failure, err.Error())
	} else if count := int(badge.GetUnreadCount()); count == l.Unread {
		l.outcome.Pages++
	} else if l.outcome.WrongPage == "" {
		l.outcome.WrongPage = fmt.Sprintf("the badge of %s shows %d, not %d", reader, count, l.Unread)
	}
}

// record counts whole pages apart, since a short or degraded one is less work.
func (l *load) record(feeds []*pb.GetHomeFeedResponse, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err != nil {
		l.outcome.Failure = cmp.Or(l.outcome.Failure, err.Error())
		return
	}
	for _, feed := range feeds {
		if items, degraded := len(feed.GetItems()), feed.GetDegraded(); items == l.PageSize && len(degraded) == 0 {
			l.outcome.Pages++
		} else if l.Label != "" {
			l.outcome.ShortPages++
		} else if l.outcome.WrongPage == "" {
			l.outcome.WrongPage = fmt.Sprintf("a page has %d items, degraded: %v", items, degraded)
		}
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
