package main

import (
	"context"
	"runtime"
)

const mostGathered = 128

// gatherer lets single calls that arrive together share their trips to Redis. None waits for others.
type gatherer struct{ calls chan call }

type call struct {
	page *page
	done chan error
}

func newGatherer(pages *pages) *gatherer {
	g := &gatherer{make(chan call, mostGathered)}
	go g.serve(pages)
	return g
}

func (g *gatherer) fill(page *page) error {
	done := make(chan error, 1)
	g.calls <- call{page, done}
	return <-done
}

func (g *gatherer) serve(pages *pages) {
	var calls []call
	var batch []*page
	for first := range g.calls {
		// Lets the handlers that are ready to run add their calls.
		runtime.Gosched()
		calls, batch = append(calls[:0], first), append(batch[:0], first.page)
		for range len(g.calls) {
			next := <-g.calls
			calls, batch = append(calls, next), append(batch, next.page)
		}
		err := pages.fill(context.Background(), batch...)
		for _, call := range calls {
			call.done <- err
		}
	}
}
