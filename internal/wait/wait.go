// Package wait pauses and retries, and stops doing so when a context ends.
package wait

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gateway/channels"
)

// Sleep pauses for d. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff paces the attempts to reach a platform.
type Backoff struct{ backoff.ExponentialBackOff }

// NewBackoff returns pauses that grow from a quarter of a second to half a minute.
func NewBackoff() *Backoff {
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, RandomizationFactor: .2, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// Retry calls attempt until it succeeds, ctx ends, or again reports false. It shows again
// each failure and the pause that would follow, which is never less than the platform has asked for.
func (b *Backoff) Retry(ctx context.Context, attempt func() error, again func(error, time.Duration) bool) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		pause := max(b.NextBackOff(), channels.RetryAfter(err))
		if !again(err, pause) {
			return err
		}
		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
