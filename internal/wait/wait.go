// Package wait pauses and retries, and stops doing so when a context ends.
// The code is in package channels, since adapters need it too and may import nothing from here.
package wait

import (
	"context"
	"time"

	"gateway/channels"
)

// Sleep pauses for d. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool { return channels.Sleep(ctx, d) }

// NewBackoff is [channels.NewBackoff].
func NewBackoff() *channels.Backoff { return channels.NewBackoff() }
