package store

import (
	"context"
	"errors"
	"time"

	"gateway/internal/wait"
)

const (
	// retryPause is the wait before a database that has failed is tried again.
	retryPause = 500 * time.Millisecond
	// stallPause is the longest wait of a follower whose failure is not the database's.
	stallPause = 30 * time.Second
)

// Follow calls fn at once, and then after each change on topic, until ctx
// ends. It passes what [Watcher.Take] returns. If fn returns a time, it is
// also called then; if it fails, it is called again for everything.
func (s *Store) Follow(ctx context.Context, topic Topic, fn func(keys []string, everything bool) (time.Time, error)) {
	w := s.Watch(topic)
	defer w.Close()
	var due <-chan time.Time
	stalled := false
	for {
		select {
		case <-w.C:
		case <-due:
		case <-ctx.Done():
			return
		}
		keys, everything := w.Take()
		next, err := fn(keys, everything || stalled)
		due = nil
		if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
			s.Pause(ctx)
			w.rewind()
			continue
		}
		if stalled || err != nil {
			s.setStalled(topic, err)
		}
		if stalled = err != nil; stalled {
			due = time.After(stallPause)
		} else if !next.IsZero() {
			due = time.After(time.Until(next))
		}
	}
}

// Pause waits until the database is worth trying again after a failure. For a broken one, that is until ctx ends.
func (s *Store) Pause(ctx context.Context) {
	if pause(ctx) && s.Broken() != nil {
		<-ctx.Done()
	}
}

// Insist is [Store.Write] for what must not be lost: while the database is
// unavailable it tries again, until ctx ends or the store is broken.
func (s *Store) Insist(ctx context.Context, fn func(*Tx) error) error {
	for {
		if err := s.Write(ctx, fn); !errors.Is(err, ErrUnavailable) || s.Broken() != nil || !pause(ctx) {
			return err
		}
	}
}

func pause(ctx context.Context) bool { return wait.Sleep(ctx, retryPause) }
