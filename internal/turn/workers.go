// Package turn answers a stored question: it keeps the transcript, and runs the model's loop.
//
// Start at turn.go. A turn's stored transcript is its whole state, so starting
// and resuming are the same code, and a turn that waits for a person holds no
// worker. Package inbox stores the questions, and package execute makes the calls.
package turn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/execute"
	"gateway/internal/inbox"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

// Workers run turns: one at a time in each conversation, and within the shares of shares.go.
// The exported fields are set once, before any call.
type Workers struct {
	Store    *store.Store
	Current  *generation.Current
	Executor *execute.Executor
	Outbox   *outbox.Outbox
	Log      *zap.Logger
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
	waiting  Outcome = "waiting" // not an end: the turn is set aside until its request is decided, or its share has room
)

var (
	errStopped   = errors.New("someone stopped it")
	errShutdown  = errors.New("the gateway is shutting down")
	errLeaseLost = errors.New("the database was lost")
)

// Run works on stored turns until ctx ends. Then it gives those that are
// running the drain time-out to finish, and returns once all have stopped.
func (w *Workers) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.runLease(ctx); err != nil && ctx.Err() == nil {
			if !errors.Is(err, store.ErrUnavailable) { // which the store reports, once
				w.Log.Error("cannot take turns; trying again", zap.Error(err))
			}
			w.Store.Pause(ctx)
		}
	}
}

func (w *Workers) runLease(ctx context.Context) error {
	leased, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	lease, err := w.Store.Join(leased)
	if err != nil {
		return err
	}
	newest := func() *config.Config { return w.Current.Newest().Config }
	c := newCrew(leased, lease.Owner, newShares(newest().Gateway.MaxConcurrentRuns, newest))
	w.crew.Store(c)
	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()
	c.spawn(func() { w.follow(claiming, c) })
	c.spawn(func() { w.dispatch(claiming, c) })
	stops := make(chan struct{})
	go func() {
		defer close(stops)
		w.relayStops(leased, c)
	}()

	select {
	case <-ctx.Done():
		c.drain(w.Current.Newest().Config.Gateway.DrainTimeout, lease.Lost)
	case <-lease.Lost:
		stopClaiming()
		c.drain(0, lease.Lost)
		err = errLeaseLost
	}
	leave()
	<-stops
	return err
}

// relayStops interrupts the running turns that someone has stopped, on any replica.
func (w *Workers) relayStops(ctx context.Context, c *crew) {
	w.Store.Follow(ctx, store.TurnStopped, func([]string, bool) (time.Time, error) {
		return time.Time{}, w.interruptStopped(ctx, c)
	})
}

func (w *Workers) interruptStopped(ctx context.Context, c *crew) error {
	ids, err := w.Store.Read(ctx).StoppedTurns(c.owner)
	for _, id := range ids {
		c.interrupt(id)
	}
	return err
}

// Overheard implements [inbox.Workers].
func (*Workers) Overheard(tx *store.Tx, row store.Turn, q inbox.Question) error {
	return tx.Append(row.ID, 0, transcript{userEntry(q, nil)}.encode())
}

// Answered implements [inbox.Workers].
func (w *Workers) Answered(row store.Turn, reply string) { w.ended(row, Answered, reply) }

func (w *Workers) ended(row store.Turn, outcome Outcome, reply string) {
	took := time.Since(row.Received)
	metrics.Turn(row.Channel, string(outcome), took)
	w.Log.Info("turn ended", zap.Int64("turn", row.ID), zap.String("channel", row.Channel), zap.String("sender", row.Sender),
		zap.String("outcome", string(outcome)), zap.Duration("took", took))
	if w.OnEnd != nil {
		w.OnEnd(Ended{Key: row.Key, Outcome: outcome, Reply: reply})
	}
}
