// Package turn answers messages: it admits them, stores them, and drives each
// through the model, policy, approval and the runner, in order per conversation.
//
// Start at [Engine.Receive], then read turn.go and call.go. A turn's stored
// transcript is its whole state, so starting and resuming are the same code,
// and a turn that waits for a person holds no worker.
package turn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/config/secret"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/routing"
	"gateway/shell/target"
)

// claimBatch is the most turns that are taken from the store at once.
const claimBatch = 32

// Engine runs turns. Its exported fields are set once, before any call.
type Engine struct {
	Store  *store.Store
	Outbox *outbox.Outbox
	Broker *approval.Broker
	Places *target.Pool
	Mask   *secret.Masker
	Log    *zap.Logger
	// Routers holds the router for the newest config.
	Routers *Routers
	// OnEnd, if set, is told of each message that has been answered.
	OnEnd func(Ended)

	crew atomic.Pointer[crew]
}

// Ended is how a message was answered.
type Ended struct {
	Key     string // the message's
	Outcome Outcome
	Reply   string // Markdown
}

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Answered Outcome = "answered"
	Denied   Outcome = "denied"
	Stopped  Outcome = "stopped"
	Failed   Outcome = "failed"
	waiting  Outcome = "waiting" // not an end: the turn is set aside until its request is decided
)

var (
	errStopped   = errors.New("someone stopped the turn")
	errShutdown  = errors.New("the gateway is shutting down")
	errLeaseLost = errors.New("the database was lost")
)

// Run works on stored turns until ctx ends. Then it gives those that are
// running the drain time-out to finish, and returns once all have stopped.
func (e *Engine) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := e.runLease(ctx); err != nil && ctx.Err() == nil {
			e.Log.Error("cannot take turns; trying again", zap.Error(err))
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

func (e *Engine) runLease(ctx context.Context) error {
	leased, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	lease, err := e.Store.Join(leased)
	if err != nil {
		return err
	}
	c := newCrew(leased, lease.Owner, e.Routers.Newest().Config.Gateway.MaxConcurrentRuns)
	e.crew.Store(c)
	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()
	c.spawn(func() { e.dispatch(claiming, c) })
	stops := make(chan struct{})
	go func() {
		defer close(stops)
		e.relayStops(leased, c)
	}()

	select {
	case <-ctx.Done():
		c.drain(e.Routers.Newest().Config.Gateway.DrainTimeout, lease.Lost)
	case <-lease.Lost:
		stopClaiming()
		c.drain(0, lease.Lost)
		err = errLeaseLost
	}
	leave()
	<-stops
	return err
}

// dispatch claims the turns that are ready, as workers become free.
func (e *Engine) dispatch(ctx context.Context, c *crew) {
	e.Store.Follow(ctx, store.TurnReady, func([]string, bool) (time.Time, error) {
		for c.await(ctx) {
			hired := 1 + c.hire(claimBatch-1)
			var rows []store.Turn
			err := e.Store.Write(ctx, func(tx *store.Tx) (err error) {
				rows, err = tx.Claim(c.owner, hired)
				return err
			})
			if err != nil {
				rows = nil
			}
			c.dismiss(hired - len(rows))
			for _, row := range rows {
				e.launch(c, row)
			}
			if len(rows) < hired {
				return time.Time{}, err
			}
		}
		return time.Time{}, nil
	})
}

// relayStops interrupts the running turns that someone has stopped, on any replica.
func (e *Engine) relayStops(ctx context.Context, c *crew) {
	e.Store.Follow(ctx, store.TurnStopped, func([]string, bool) (time.Time, error) {
		return time.Time{}, e.interruptStopped(ctx, c)
	})
}

func (e *Engine) interruptStopped(ctx context.Context, c *crew) error {
	ids, err := e.Store.Read(ctx).StoppedTurns(c.owner)
	for _, id := range ids {
		c.interrupt(id)
	}
	return err
}

// launch runs a claimed turn on a worker that has been hired for it.
func (e *Engine) launch(c *crew, row store.Turn) {
	c.work(row.ID, func(ctx context.Context) {
		router, release := e.Routers.Hold()
		defer release()
		t := &turn{Engine: e, router: router, row: row, saving: c.saving}
		t.run(ctx)
	})
}

func (e *Engine) newest() *routing.Router { return e.Routers.Newest() }
