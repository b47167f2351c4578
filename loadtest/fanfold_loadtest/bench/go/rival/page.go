package main

import (
	"slices"

	pb "fanfold/clients/go/fanfoldv1"
)

// page is one reader's first page while it is built.
type page struct {
	request *pb.GetHomeFeedRequest
	reader  readerRecord
	items   []item
	filled  chan error // only for the gatherer
	// The posts that the items need, and then their stored values in the same order.
	positions []uint64
	posts     []string
}

// item refers to posts by their index in page.posts. A repost's original comes right after it.
type item struct {
	post      int
	original  uint64
	collapsed []int
}

// choose merges the sources, newest first, applies the reply rule and collapses reposts. A source
// of windowBytes may have been cut short, and choose returns false if it needs more of one.
func (p *page) choose(sources []string, windowBytes int) bool {
	size := 20
	if p.request.PageSize > 0 {
		size = min(int(p.request.PageSize), 100)
	}
	p.items, p.positions = make([]item, 0, size), make([]uint64, 0, size+size/2)
	// For each source, the bytes that are left and the position of the newest entry among them.
	left, heads := make([]int, 0, 32), make([]uint64, 0, 32)
	for _, source := range sources {
		left, heads = append(left, len(source)), append(heads, head(source))
	}
	for len(p.items) < size {
		best, newest := 0, uint64(0)
		for i, position := range heads {
			if position > newest {
				best, newest = i, position
			}
		}
		if newest == 0 {
			break
		}
		source := sources[best]
		p.consider(lastEntry(source[:left[best]]))
		left[best] -= entryBytes
		if left[best] == 0 && len(source) == windowBytes {
			return false
		}
		heads[best] = head(source[:left[best]])
	}
	return true
}

func head(entries string) uint64 {
	if entries == "" {
		return 0
	}
	return uint64At(entries, len(entries)-entryBytes)
}

func (p *page) consider(e entry) {
	if e.repliesTo != 0 && !p.reader.isOrFollows(e.repliesTo) {
		return
	}
	subject := e.position
	if e.original != 0 {
		subject = e.original
	}
	shown := slices.IndexFunc(p.items, func(it item) bool { return it.original == subject })
	switch {
	case shown < 0:
		p.items = append(p.items, item{post: len(p.positions), original: e.original})
		p.positions = append(p.positions, e.position)
		if e.original != 0 {
			p.positions = append(p.positions, e.original)
		}
	case e.original != 0:
		p.items[shown].collapsed = append(p.items[shown].collapsed, len(p.positions))
		p.positions = append(p.positions, e.position)
	}
}
