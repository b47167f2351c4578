package main

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "fanfold/clients/go/fanfoldv1"
)

// entryOverhead is about what a kept page costs besides its bytes.
const entryOverhead = 256

// keptPages holds each reader's last whole first page, for a bounded time and in bounded memory.
//
// A kept page is not judged again. For up to maxAge it can show its reader a post that has since
// been deleted or hidden from them, which Fanfold itself never does. So being shown does not renew it.
type keptPages struct {
	maxAge   time.Duration
	maxBytes int

	mu       sync.Mutex
	byReader map[string]*list.Element
	queue    list.List // Of *keptPage, oldest first.
	bytes    int
}

// keptPage has every field of the request that can differ between first pages. If you pass on
// another, such as a filter, compare it in get too.
type keptPage struct {
	reader string
	order  pb.FeedOrder
	size   int32
	asked  time.Time
	wire   []byte
}

func (p *keptPage) cost() int { return len(p.wire) + len(p.reader) + entryOverhead }

func newKeptPages(maxAge time.Duration, maxBytes int) *keptPages {
	return &keptPages{maxAge: maxAge, maxBytes: maxBytes, byReader: map[string]*list.Element{}}
}

// put keeps a page. Its age counts from when it was asked for, since it may have been true only then.
func (k *keptPages) put(request *pb.GetHomeFeedRequest, page *pb.GetHomeFeedResponse, asked time.Time) {
	if k.maxAge <= 0 {
		return
	}
	// An ad that is shown again would be reported, and charged for, twice.
	isAd := func(item *pb.FeedItem) bool { return item.GetAd() != nil }
	wire, err := proto.Marshal(&pb.GetHomeFeedResponse{
		Items:            slices.DeleteFunc(slices.Clone(page.GetItems()), isAd),
		Users:            page.GetUsers(),
		NextPageToken:    page.GetNextPageToken(),
		RefreshToken:     page.GetRefreshToken(),
		DeferredOutboxes: page.GetDeferredOutboxes(),
	})
	if err != nil {
		return
	}
	kept := &keptPage{request.GetUserId(), request.GetOrder(), request.GetPageSize(), asked, wire}

	k.mu.Lock()
	defer k.mu.Unlock()
	if earlier := k.byReader[kept.reader]; earlier != nil {
		// A slow reply must not bring back what a later one has dropped.
		if earlier.Value.(*keptPage).asked.After(asked) {
			return
		}
		k.drop(earlier)
	}
	k.byReader[kept.reader] = k.queue.PushBack(kept)
	k.bytes += kept.cost()
	for oldest := k.queue.Front(); oldest != nil; oldest = k.queue.Front() {
		if k.bytes <= k.maxBytes && time.Since(oldest.Value.(*keptPage).asked) < k.maxAge {
			break
		}
		k.drop(oldest)
	}
}

// get returns a copy of the page that was kept for such a request, and its age, or nil.
func (k *keptPages) get(request *pb.GetHomeFeedRequest) (*pb.GetHomeFeedResponse, time.Duration) {
	k.mu.Lock()
	element := k.byReader[request.GetUserId()]
	k.mu.Unlock()
	if element == nil {
		return nil, 0
	}
	kept, page := element.Value.(*keptPage), &pb.GetHomeFeedResponse{}
	age := time.Since(kept.asked)
	fits := age < k.maxAge && kept.order == request.GetOrder() && kept.size == request.GetPageSize()
	if !fits || proto.Unmarshal(kept.wire, page) != nil {
		return nil, 0
	}
	return page, age
}

func (k *keptPages) drop(element *list.Element) {
	kept := k.queue.Remove(element).(*keptPage)
	delete(k.byReader, kept.reader)
	k.bytes -= kept.cost()
}
