package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// maxChats is how many chats are served at once. It is far above a platform's pace, and above the
// turns that one person may have waiting, so that chats which wait hold up no others.
const maxChats = 4096

// A Step removes a delivery from a chat's queue, given the oldest. It may instead wait, at most
// until grown is ready, and return. If it fails, it is called again after a pause.
type Step func(oldest Delivery, grown <-chan struct{}) error

// Deliver hands each of a channel's deliveries to send, until ctx ends: one at
// a time and in order within a chat, and chats side by side. It is for send to
// remove the delivery; one that it leaves is handed over again.
func (s *Store) Deliver(ctx context.Context, channel string, send func(Delivery) error) {
	s.Drain(ctx, Queue{Channel: channel}, func() Step {
		return func(oldest Delivery, _ <-chan struct{}) error { return send(oldest) }
	})
}

// Drain empties a queue's chats side by side, until ctx ends. For each chat that
// comes to have deliveries it calls begin, and repeats that step until it has none.
func (s *Store) Drain(ctx context.Context, queue Queue, begin func() Step) {
	q := &chatQueues{store: s, queue: queue, begin: begin, slots: make(chan struct{}, maxChats), grown: map[string]chan struct{}{}}
	defer q.wg.Wait()
	s.Follow(ctx, queue.topic(), func(chats []string, everything bool) (_ time.Time, err error) {
		if everything {
			chats, err = s.Read(ctx).WaitingChats(queue.Channel)
		}
		for _, chat := range chats {
			q.wake(ctx, chat)
		}
		return time.Time{}, err
	})
}

type chatQueues struct {
	store *Store
	queue Queue
	begin func() Step
	slots chan struct{} // one for each chat being drained
	wg    sync.WaitGroup

	mu sync.Mutex
	// grown has a channel for each chat being drained, ready if rows may have come since it last looked.
	grown map[string]chan struct{}
}

func (q *chatQueues) wake(ctx context.Context, chat string) {
	q.mu.Lock()
	grown, draining := q.grown[chat]
	if !draining {
		grown = make(chan struct{}, 1)
		q.grown[chat] = grown
	} else if len(grown) == 0 { // only this goroutine fills it
		grown <- struct{}{}
	}
	q.mu.Unlock()
	if draining {
		return
	}
	q.slots <- struct{}{} // every drain ends with ctx
	q.wg.Go(func() {
		defer func() { <-q.slots }()
		q.drain(ctx, chat, grown)
	})
}

func (q *chatQueues) drain(ctx context.Context, chat string, grown <-chan struct{}) {
	// A broken store could not record a send, which would then be repeated.
	for step := q.begin(); ctx.Err() == nil && q.store.Broken() == nil; {
		d, err := q.store.Read(ctx).oldestIn(q.queue, chat)
		switch {
		case errors.Is(err, ErrNotFound):
			if q.retire(chat) {
				return
			}
		case err != nil, step(d, grown) != nil:
			pause(ctx)
		}
	}
}

func (q *chatQueues) retire(chat string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.grown[chat]:
		return false
	default:
		delete(q.grown, chat)
		return true
	}
}
