package llm

import (
	"sync"
	"time"
)

const (
	failuresToCool = 2 // calls in a row, each with its retries
	coolDown       = time.Minute
	maxCoolDown    = 15 * time.Minute
)

// health remembers whether a model keeps failing.
type health struct {
	mu       sync.Mutex
	failures int
	until    time.Time
}

func (h *health) cooling(now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return now.Before(h.until)
}

func (h *health) succeeded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures, h.until = 0, time.Time{}
}

// failed records a failed call, and the pause that the provider asked for.
func (h *health) failed(now time.Time, pause time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures++; h.failures >= failuresToCool {
		pause = max(pause, coolDown)
	}
	h.until = now.Add(min(pause, maxCoolDown))
}
