package target

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"gateway/shell"
)

// place is where commands run, from before it is ready until its last user has gone.
type place struct {
	key key
	end context.CancelFunc

	users    int // guarded by Pool.mu, as are outdated and idle
	outdated bool
	idle     *time.Timer

	billed bool
	serves atomic.Bool // a detached command may have left something running

	ready  chan struct{} // closed once runner or err is set
	runner shell.Runner
	err    error

	mu      sync.Mutex
	steps   []string
	stepped chan struct{} // closed and replaced at each step
}

func (pl *place) announce(step string) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.steps = append(pl.steps, step)
	close(pl.stepped)
	pl.stepped = make(chan struct{})
}

// await passes on the steps of preparing, and reports whether they ended before ctx.
func (pl *place) await(ctx context.Context, preparing func(string)) bool {
	select {
	case <-pl.ready:
		return true
	default:
	}
	told := 0
	tell := func() <-chan struct{} {
		pl.mu.Lock()
		steps, next := pl.steps, pl.stepped
		pl.mu.Unlock()
		for ; preparing != nil && told < len(steps); told++ {
			preparing(steps[told])
		}
		return next
	}
	for {
		select {
		case <-tell():
		case <-pl.ready:
			tell()
			return true
		case <-ctx.Done():
			return false
		}
	}
}
