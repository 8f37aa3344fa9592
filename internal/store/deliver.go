package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// maxChats is how many chats are served at once. It is far above a platform's pace, so
// that chats which wait to try again hold up no others, and is reached only in an outage.
const maxChats = 1024

// Deliver hands each of a channel's deliveries to send, until ctx ends: one at
// a time and in order within a chat, and chats side by side. It is for send to
// remove the delivery; one that it leaves is handed over again.
func (s *Store) Deliver(ctx context.Context, channel string, send func(Delivery) error) {
	q := &chatQueues{store: s, channel: channel, send: send, slots: make(chan struct{}, maxChats), grown: map[string]bool{}}
	defer q.wg.Wait()
	s.Follow(ctx, Outgoing(channel), func(chats []string, everything bool) (_ time.Time, err error) {
		if everything {
			chats, err = s.Read(ctx).WaitingChats(channel)
		}
		for _, chat := range chats {
			q.wake(ctx, chat)
		}
		return time.Time{}, err
	})
}

type chatQueues struct {
	store   *Store
	channel string
	send    func(Delivery) error
	slots   chan struct{} // one for each chat being drained
	wg      sync.WaitGroup

	mu sync.Mutex
	// grown has a key for each chat being drained, set if rows may have come since it last looked.
	grown map[string]bool
}

func (q *chatQueues) wake(ctx context.Context, chat string) {
	q.mu.Lock()
	_, draining := q.grown[chat]
	q.grown[chat] = draining
	q.mu.Unlock()
	if draining {
		return
	}
	q.slots <- struct{}{} // every drain ends with ctx
	q.wg.Go(func() {
		defer func() { <-q.slots }()
		q.drain(ctx, chat)
	})
}

func (q *chatQueues) drain(ctx context.Context, chat string) {
	for ctx.Err() == nil {
		d, err := q.store.Read(ctx).NextDelivery(q.channel, chat)
		switch {
		case errors.Is(err, ErrNotFound):
			if q.retire(chat) {
				return
			}
		case err != nil, q.send(d) != nil:
			pause(ctx)
		}
	}
}

func (q *chatQueues) retire(chat string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.grown[chat] {
		q.grown[chat] = false
		return false
	}
	delete(q.grown, chat)
	return true
}
