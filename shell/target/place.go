package target

import (
	"context"
	"sync"

	"gateway/shell"
)

// site is somewhere that commands can run now: this host, or a prepared box.
type site interface {
	run(ctx context.Context, c shell.Command) (shell.Exit, error)
	renew(ctx context.Context) error
	// hold keeps the site alive until ctx ends, or reports that it has gone.
	hold(ctx context.Context) (gone bool)
	close() error
}

// place is a site that may still be in the making, and those who use it.
type place struct {
	key key
	end context.CancelFunc

	users    int // guarded by Pool.mu, as is outdated
	outdated bool

	ready chan struct{} // closed once site or err is set
	site  site
	err   error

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
