// Package memo keeps a platform's recent answers about its users and chats.
package memo

import (
	"context"
	"sync"
	"time"
)

const capacity = 4096

// Cache holds a bounded number of values. Each reader says how old a value may
// be, since a name may be stale where a membership may not. The zero value is empty.
type Cache[V any] struct {
	mu      sync.Mutex
	entries map[string]entry[V]
	loading map[string]chan struct{} // each is closed when its fetch ends
}

type entry[V any] struct {
	value V
	asOf  time.Time
}

// Get returns the value under key, if it is younger than maxAge.
func (c *Cache[V]) Get(key string, maxAge time.Duration) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.entries[key]; ok && time.Since(e.asOf) < maxAge {
		return e.value, true
	}
	return value, false
}

// Put records what was true at asOf, unless something newer is known.
func (c *Cache[V]) Put(key string, value V, asOf time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, known := c.entries[key]
	switch {
	case known && old.asOf.After(asOf):
		return
	case c.entries == nil:
		c.entries = map[string]entry[V]{}
	case !known && len(c.entries) >= capacity:
		for random := range c.entries {
			delete(c.entries, random)
			break
		}
	}
	c.entries[key] = entry[V]{value, asOf}
}

// Load is Get, with fetch to fill a gap. Callers that come at once share a fetch, unless it fails.
// Failures are not kept.
func (c *Cache[V]) Load(ctx context.Context, key string, maxAge time.Duration, fetch func(context.Context, string) (V, error)) (V, error) {
	if value, ok := c.Get(key, maxAge); ok {
		return value, nil
	}
	if other, done := c.claim(key); other == nil {
		defer done()
	} else {
		select {
		case <-other:
		case <-ctx.Done():
		}
		if value, ok := c.Get(key, maxAge); ok {
			return value, nil
		}
	}
	asked := time.Now()
	value, err := fetch(ctx, key)
	if err == nil {
		c.Put(key, value, asked)
	}
	return value, err
}

// claim returns the fetch of key that is under way, or else notes the caller's, which ends with done.
func (c *Cache[V]) claim(key string) (other <-chan struct{}, done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other, ok := c.loading[key]; ok {
		return other, nil
	}
	if c.loading == nil {
		c.loading = map[string]chan struct{}{}
	}
	c.loading[key] = make(chan struct{})
	return nil, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.loading[key])
		delete(c.loading, key)
	}
}
