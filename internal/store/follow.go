package store

import (
	"context"
	"errors"
	"time"

	"gateway/internal/wait"
)

// retryPause is the wait before a database that has failed is tried again.
const retryPause = 500 * time.Millisecond

// Follow calls fn at once, and then after each change on topic, until ctx
// ends. It passes what [Watcher.Take] returns. If fn returns a time, it is
// also called then; if it fails, it is soon called again for everything.
func (s *Store) Follow(ctx context.Context, topic Topic, fn func(keys []string, everything bool) (time.Time, error)) {
	w := s.Watch(topic)
	defer w.Close()
	var due <-chan time.Time
	for {
		select {
		case <-w.C:
		case <-due:
		case <-ctx.Done():
			return
		}
		next, err := fn(w.Take())
		due = nil
		if err != nil {
			pause(ctx)
			w.rewind()
		} else if !next.IsZero() {
			due = time.After(time.Until(next))
		}
	}
}

// Insist is [Store.Write] for what must not be lost: while the database is
// unavailable it tries again, until ctx ends.
func (s *Store) Insist(ctx context.Context, fn func(*Tx) error) error {
	for {
		if err := s.Write(ctx, fn); !errors.Is(err, ErrUnavailable) || !pause(ctx) {
			return err
		}
	}
}

func pause(ctx context.Context) bool { return wait.Sleep(ctx, retryPause) }
