package python

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/shell/local"
)

const (
	maxChildren = 32
	// patience is how long a call waits for a busy child before it starts a
	// spare. Most calls are over sooner than Python starts.
	patience  = 50 * time.Millisecond
	spareLife = time.Minute
)

var errClosed = errors.New("the Python child has been closed")

// Options say where the children of a [Host] run.
type Options struct {
	Runner    *local.Runner
	Workspace string
	Read      []string // what files import, where the sandbox would withhold it
	Log       *zap.Logger
}

// Host owns the children. It is safe for concurrent use.
type Host struct {
	options  Options
	life     context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup
	starting chan struct{} // held while a child starts, so a burst of calls starts few

	mu       sync.Mutex
	children []*child      // oldest first
	changed  chan struct{} // closed and replaced when a child is freed or gone
}

// New returns a Host. It starts nothing until it is used.
func New(o Options) *Host {
	h := &Host{options: o, starting: make(chan struct{}, 1), changed: make(chan struct{})}
	h.life, h.end = context.WithCancelCause(context.Background())
	return h
}

// Close ends every child and waits for that.
func (h *Host) Close() {
	h.end(errClosed)
	h.starting <- struct{}{}
	h.running.Wait()
	<-h.starting
}

// take returns a child for the caller alone, to be handed to give.
func (h *Host) take(ctx context.Context) (*child, error) {
	var overdue <-chan time.Time
	impatient := false
	for ctx.Err() == nil {
		c, count, changed := h.claim()
		if c != nil {
			return c, nil
		}
		var mayStart chan struct{}
		if count == 0 || impatient && count < maxChildren {
			mayStart = h.starting
		} else if overdue == nil {
			overdue = time.After(patience)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-overdue:
			impatient = true
		case mayStart <- struct{}{}:
			c, err := h.addUnless(ctx, changed)
			<-h.starting
			if c != nil || err != nil {
				return c, err
			}
		}
	}
	return nil, context.Cause(ctx)
}

// claim takes the oldest idle child, so that what tools keep in memory stays in one place.
func (h *Host) claim() (c *child, count int, changed <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.children = slices.DeleteFunc(h.children, func(c *child) bool { return c.life.Err() != nil })
	if i := slices.IndexFunc(h.children, func(c *child) bool { return !c.busy }); i >= 0 {
		c = h.children[i]
		c.busy = true
	}
	return c, len(h.children), h.changed
}

// addUnless starts a child, unless the children have changed since the caller looked.
func (h *Host) addUnless(ctx context.Context, changed <-chan struct{}) (*child, error) {
	select {
	case <-changed:
		return nil, nil
	case <-h.life.Done():
		return nil, errClosed
	default:
	}
	c, err := h.start(ctx)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	c.busy = true
	h.children = append(h.children, c)
	h.announce()
	return c, nil
}

func (h *Host) give(c *child) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.busy = false
	c.idle.Reset(spareLife)
	h.announce()
}

// retire ends c if it is an idle spare.
func (h *Host) retire(c *child) {
	h.mu.Lock()
	defer h.mu.Unlock()
	oldest := slices.IndexFunc(h.children, func(c *child) bool { return c.life.Err() == nil })
	if !c.busy && oldest >= 0 && h.children[oldest] != c {
		c.end(errClosed)
	}
}

func (h *Host) announce() {
	close(h.changed)
	h.changed = make(chan struct{})
}
