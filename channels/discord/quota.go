package discord

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gateway/channels"
)

// To identify is to start a new session. Discord resets the token of a bot that does so 1,000 times in a day.
// These allow 300 at once and 480 more over the day.
const (
	identifyBurst = 300
	identifyEvery = 3 * time.Minute
	quotaKey      = "identify-budget"
)

// quota is a token bucket that outlives the process, so that it also holds
// through a loop of crashes. What it stores is when it will be full again.
type quota struct {
	mu    sync.Mutex
	store channels.Receiver
}

// spend takes n identifies, or says how long to wait if none is left.
func (b *quota) spend(ctx context.Context, n int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	saved, err := b.store.Recall(ctx, quotaKey)
	if err != nil {
		return fmt.Errorf("reading the count of sessions: %w", err)
	}
	now := time.Now()
	full, _ := time.Parse(time.RFC3339, saved) // nothing saved means full already
	owed := max(full.Sub(now), 0)
	if wait := owed - (identifyBurst-1)*identifyEvery; wait > 0 {
		return &channels.Error{
			Err:        errors.New("pausing after many connections, as Discord resets the token of a bot that makes 1,000 in a day"),
			RetryAfter: wait,
		}
	}
	full = now.Add(owed + time.Duration(n)*identifyEvery)
	if err := b.store.Remember(ctx, quotaKey, full.UTC().Format(time.RFC3339)); err != nil {
		return fmt.Errorf("saving the count of sessions: %w", err)
	}
	return nil
}
