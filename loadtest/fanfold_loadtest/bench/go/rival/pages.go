package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// The newest entries of a source that are read at first. Nearly every page of 20 needs fewer.
const firstWindowBytes = 32 * entryBytes

// pages fills a batch of pages in at most three trips to Redis: readers, outboxes and posts.
type pages struct {
	redis           *redis.Client
	outboxes, posts *cache // nil unless tuned
}

func (p *pages) fill(ctx context.Context, batch ...*page) error {
	if err := p.choose(ctx, batch, firstWindowBytes, p.outboxes); err != nil {
		return err
	}
	positions := make([]uint64, 0, 24*len(batch))
	for _, page := range batch {
		positions = append(positions, page.positions...)
	}
	posts, err := p.posts.get(positions, func(missing []uint64) ([]string, error) {
		command := append(make([]any, 0, 1+len(missing)), "mget")
		for _, position := range missing {
			command = append(command, postKey(position))
		}
		reply := redis.NewStringSliceCmd(ctx, command...)
		err := p.redis.Process(ctx, reply)
		return reply.Val(), cmp.Or(err, requireAll(reply.Val()))
	})
	if err != nil {
		return err
	}
	for _, page := range batch {
		page.posts, posts = posts[:len(page.positions)], posts[len(page.positions):]
	}
	return nil
}

// choose reads the end of each page's timeline and outboxes, and has the page pick its items.
func (p *pages) choose(ctx context.Context, batch []*page, windowBytes int, held *cache) error {
	pipeline := p.redis.Pipeline()
	timelines := make([]*redis.StringCmd, len(batch))
	command := append(make([]any, 0, 1+len(batch)), "mget")
	for i, page := range batch {
		timelines[i] = pipeline.GetRange(ctx, timelineKey(page.request.UserId), int64(-windowBytes), -1)
		command = append(command, readerKey(page.request.UserId))
	}
	readers := redis.NewStringSliceCmd(ctx, command...)
	_ = pipeline.Process(ctx, readers) // It only queues the command.
	_, err := pipeline.Exec(ctx)
	if err = cmp.Or(err, requireAll(readers.Val())); err != nil {
		return err
	}

	var celebrities []uint64
	for i, page := range batch {
		page.reader = readerRecord(readers.Val()[i])
		for j := range page.reader.celebrities() {
			celebrities = append(celebrities, page.reader.celebrity(j))
		}
	}
	outboxes, err := held.get(celebrities, func(missing []uint64) ([]string, error) {
		for _, author := range missing {
			pipeline.GetRange(ctx, outboxKey(author), int64(-windowBytes), -1)
		}
		replies, err := pipeline.Exec(ctx)
		values := make([]string, len(replies))
		for i, reply := range replies {
			values[i] = reply.(*redis.StringCmd).Val()
		}
		return values, err
	})
	if err != nil {
		return err
	}

	var short []*page
	sources := make([]string, 0, 32)
	for i, page := range batch {
		count := page.reader.celebrities()
		sources = append(append(sources[:0], timelines[i].Val()), outboxes[:count]...)
		if outboxes = outboxes[count:]; !page.choose(sources, windowBytes) {
			short = append(short, page)
		}
	}
	if len(short) > 0 {
		return p.choose(ctx, short, 4*windowBytes, nil)
	}
	return nil
}

// requireAll fails on a missing value, since this service cannot load one from Postgres.
func requireAll(values []string) error {
	if slices.Contains(values, "") {
		return errors.New("a reader or a post is not in Redis")
	}
	return nil
}
