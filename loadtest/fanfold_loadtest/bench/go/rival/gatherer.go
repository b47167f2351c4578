package main

import (
	"context"
	"runtime"
)

// gatherer lets single calls that arrive together share their trips to Redis. None waits for others.
type gatherer chan *page

func (g gatherer) fill(_ context.Context, page *page) error {
	page.filled = make(chan error, 1)
	g <- page
	return <-page.filled
}

func (g gatherer) serve(pages *pages) {
	for first := range g {
		// Lets the handlers that are ready to run add their pages.
		runtime.Gosched()
		batch := append(make([]*page, 0, 1+len(g)), first)
		for range len(g) {
			batch = append(batch, <-g)
		}
		err := pages.fill(context.Background(), batch...)
		for _, page := range batch {
			page.filled <- err
		}
	}
}
