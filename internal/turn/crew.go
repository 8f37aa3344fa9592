package turn

import (
	"context"
	"sync"
	"time"
)

// lastWords is how long interrupted turns get to end their commands and store the results.
const lastWords = 10 * time.Second

// crew is the workers under one lease.
type crew struct {
	owner   string
	shares  *shares
	line    line
	reading sync.Mutex // held while the line is read from the store

	// Work is cut short first; what it has to store gets a little longer.
	working, saving         context.Context
	stopWorking, stopSaving context.CancelCauseFunc

	mu      sync.Mutex
	closed  bool
	running map[int64]*context.CancelCauseFunc
	wg      sync.WaitGroup
}

func newCrew(ctx context.Context, owner string, shares *shares) *crew {
	c := &crew{owner: owner, shares: shares, running: map[int64]*context.CancelCauseFunc{}}
	c.saving, c.stopSaving = context.WithCancelCause(ctx)
	c.working, c.stopWorking = context.WithCancelCause(c.saving)
	return c
}

// spawn runs fn, unless the crew is draining. A claimed turn that is dropped
// here is freed when the lease ends.
func (c *crew) spawn(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.wg.Go(fn)
	}
}

// work runs a turn in a way that lets it be interrupted.
func (c *crew) work(id int64, fn func(context.Context)) {
	ctx, cancel := context.WithCancelCause(c.working)
	c.mu.Lock()
	c.running[id] = &cancel
	c.mu.Unlock()
	c.spawn(func() {
		defer cancel(nil)
		fn(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.running[id] == &cancel { // a turn that waited may be on another worker already
			delete(c.running, id)
		}
	})
}

func (c *crew) interrupt(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.running[id]; cancel != nil {
		(*cancel)(errStopped)
	}
}

// drain lets the running turns finish within patience, and then cuts them short.
func (c *crew) drain(patience time.Duration, lost <-chan struct{}) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	done := make(chan struct{})
	go func() {
		c.wg.Wait()
		close(done)
	}()
	wait := func(d time.Duration) {
		select {
		case <-done:
		case <-time.After(d):
		case <-lost:
		}
	}
	select {
	case <-lost:
	default:
		wait(patience)
		c.stopWorking(errShutdown)
		wait(lastWords)
	}
	c.stopSaving(errLeaseLost)
	<-done
}
