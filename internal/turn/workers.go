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

	"gateway/internal/app/generation"
	"gateway/internal/execute"
	"gateway/internal/inbox"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/internal/wait"
)

// claimBatch is the most turns that are taken from the store at once.
const claimBatch = 32

// Workers run turns, in order within each conversation. The exported fields are set once, before any call.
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
	waiting  Outcome = "waiting" // not an end: the turn is set aside until its request is decided
)

var (
	errStopped   = errors.New("someone stopped the turn")
	errShutdown  = errors.New("the gateway is shutting down")
	errLeaseLost = errors.New("the database was lost")
)

// Run works on stored turns until ctx ends. Then it gives those that are
// running the drain time-out to finish, and returns once all have stopped.
func (w *Workers) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.runLease(ctx); err != nil && ctx.Err() == nil {
			w.Log.Error("cannot take turns; trying again", zap.Error(err))
			wait.Sleep(ctx, time.Second)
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
	c := newCrew(leased, lease.Owner, w.Current.Newest().Config.Gateway.MaxConcurrentRuns)
	w.crew.Store(c)
	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()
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

// dispatch claims the turns that are ready, as workers become free.
func (w *Workers) dispatch(ctx context.Context, c *crew) {
	w.Store.Follow(ctx, store.TurnReady, func([]string, bool) (time.Time, error) {
		for c.await(ctx) {
			hired := 1 + c.hire(claimBatch-1)
			var rows []store.Turn
			err := w.Store.Write(ctx, func(tx *store.Tx) (err error) {
				rows, err = tx.Claim(c.owner, hired)
				return err
			})
			if err != nil {
				rows = nil
			}
			w.launch(c, hired, rows)
			if len(rows) < hired {
				return time.Time{}, err
			}
		}
		return time.Time{}, nil
	})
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

// Take implements [inbox.Workers].
func (w *Workers) Take(ctx context.Context, n int, add func(tx *store.Tx, i int, owner string) (store.Turn, error)) error {
	c, hired := w.crew.Load(), 0
	if c != nil {
		hired = c.hire(n)
	}
	var claimed []store.Turn
	err := w.Store.Write(ctx, func(tx *store.Tx) error {
		claimed = nil
		for i := range n {
			owner := ""
			if len(claimed) < hired {
				owner = c.owner
			}
			row, err := add(tx, i, owner)
			if err != nil {
				return err
			}
			if row.State == store.Running {
				claimed = append(claimed, row)
			}
		}
		return nil
	})
	if err != nil {
		claimed = nil
	}
	if c != nil {
		w.launch(c, hired, claimed)
	}
	if len(claimed) > 0 && n > 1 { // a /stop among them was relayed before its turn had a worker
		_ = w.interruptStopped(ctx, c) // failing that, the turn stops at its next save
	}
	return err
}

// launch runs claimed turns on the workers that were hired for them, and dismisses the others.
func (w *Workers) launch(c *crew, hired int, rows []store.Turn) {
	c.dismiss(hired - len(rows))
	for _, row := range rows {
		c.work(row.ID, func(ctx context.Context) {
			g, release := w.Current.Hold()
			defer release()
			t := &turn{workers: w, generation: g, row: row, saving: c.saving}
			t.run(ctx)
		})
	}
}

// Overheard implements [inbox.Workers].
func (*Workers) Overheard(tx *store.Tx, row store.Turn, q inbox.Question) error {
	return tx.Append(row.ID, 0, transcript{userEntry(q, "", nil)}.encode())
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
