package main

import (
	"sync"
	"time"
)

const overheadBytes = 64

// cache keeps values for a fixed time, and is emptied when it is full. A nil cache keeps nothing.
type cache struct {
	lifetime  time.Duration
	mostBytes int
	started   time.Time

	mutex sync.Mutex
	held  map[uint64]held
	bytes int
}

type held struct {
	value string
	until time.Duration // since cache.started
}

func newCache(lifetime time.Duration, mostBytes int) *cache {
	return &cache{lifetime: lifetime, mostBytes: mostBytes, started: time.Now(), held: map[uint64]held{}}
}

// get returns a value for each key, and calls fetch once for all those that it lacks.
func (c *cache) get(keys []uint64, fetch func([]uint64) ([]string, error)) ([]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	if c == nil {
		return fetch(keys)
	}
	now, values := time.Since(c.started), make([]string, len(keys))
	var places []int
	c.mutex.Lock()
	for i, key := range keys {
		if it := c.held[key]; it.until > now {
			values[i] = it.value
		} else {
			places = append(places, i)
		}
	}
	c.mutex.Unlock()
	if len(places) == 0 {
		return values, nil
	}

	// Several pages of a batch may lack the same key.
	missing, indexes := make([]uint64, 0, len(places)), make(map[uint64]int, len(places))
	for _, i := range places {
		if _, isListed := indexes[keys[i]]; !isListed {
			indexes[keys[i]], missing = len(missing), append(missing, keys[i])
		}
	}
	fetched, err := fetch(missing)
	if err != nil {
		return nil, err
	}
	for _, i := range places {
		values[i] = fetched[indexes[keys[i]]]
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, key := range missing {
		c.bytes += len(fetched[i]) - len(c.held[key].value)
		c.held[key] = held{fetched[i], now + c.lifetime}
	}
	if c.bytes+overheadBytes*len(c.held) > c.mostBytes {
		c.held, c.bytes = map[uint64]held{}, 0
	}
	return values, nil
}
