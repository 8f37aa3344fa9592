package outbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"gateway/channels"
)

// window holds sends to a [channels.Pace]. Platforms count over a sliding
// window; a token bucket could keep within one only by spacing out every send.
type window struct {
	pace channels.Pace

	mu    sync.Mutex
	sends []time.Time // those that still count, oldest first; some may lie ahead
}

// wait returns when one more send fits. Callers go in the order that they came.
func (w *window) wait(ctx context.Context) error {
	if pause := w.reserve(time.Now()); pause > 0 {
		channels.Sleep(ctx, pause)
	}
	return ctx.Err()
}

func (w *window) reserve(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	at := now
	if n := w.count(now); n > 0 && n >= w.pace.Count {
		at = w.sends[n-w.pace.Count].Add(w.pace.Per)
	}
	w.sends = append(w.sends, at)
	return at.Sub(now)
}

// spare takes room for one send now, unless that would put more than 1/share of the limit in use.
func (w *window) spare(now time.Time, share int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy(now, share) {
		return false
	}
	w.sends = append(w.sends, now)
	return true
}

func (w *window) hasSpare(now time.Time, share int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.busy(now, share)
}

func (w *window) busy(now time.Time, share int) bool {
	n := w.count(now)
	return n > 0 && (n+1)*share > w.pace.Count
}

func (w *window) idle(now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.count(now) == 0
}

// count drops the sends that have left the window, and counts the rest.
func (w *window) count(now time.Time) int {
	first := slices.IndexFunc(w.sends, func(at time.Time) bool { return now.Sub(at) < w.pace.Per })
	if first < 0 || w.pace.Count == 0 {
		first = len(w.sends)
	}
	w.sends = w.sends[first:]
	return len(w.sends)
}
