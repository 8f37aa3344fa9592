// Package lanes spreads the events of one socket over goroutines, so that each
// chat stays in order and a slow one delays no other.
package lanes

import (
	"context"
	"sync"
)

// capacity bounds the items that wait or are being handled, and so the goroutines.
const capacity = 4096

// Lanes hands items to a function, one call at a time for each key.
type Lanes[T any] struct {
	handle  func(key string, batch []T)
	room    chan struct{}
	workers sync.WaitGroup

	mu      sync.Mutex
	waiting map[string][]T // has a key while that key has a worker
	closed  bool
}

// New returns lanes that pass handle all that has gathered under a key since
// its last call, so that a burst can share one commit.
func New[T any](handle func(key string, batch []T)) *Lanes[T] {
	return &Lanes[T]{handle: handle, room: make(chan struct{}, capacity), waiting: map[string][]T{}}
}

// Add queues item, waiting while the lanes are full. It drops the item if ctx
// ends first, or after Close.
func (l *Lanes[T]) Add(ctx context.Context, key string, item T) {
	select {
	case l.room <- struct{}{}:
	case <-ctx.Done():
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		<-l.room
		return
	}
	queue, working := l.waiting[key]
	l.waiting[key] = append(queue, item)
	if !working {
		l.workers.Go(func() { l.work(key) })
	}
}

// Close returns once everything queued has been handled.
func (l *Lanes[T]) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.workers.Wait()
}

func (l *Lanes[T]) work(key string) {
	for batch := l.take(key); len(batch) > 0; batch = l.take(key) {
		l.handle(key, batch)
		for range batch {
			<-l.room
		}
	}
}

func (l *Lanes[T]) take(key string) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := l.waiting[key]
	if len(batch) == 0 {
		delete(l.waiting, key)
	} else {
		l.waiting[key] = nil
	}
	return batch
}
