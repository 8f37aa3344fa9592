package turn

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gateway/internal/inbox"
	"gateway/internal/store"
	"gateway/internal/wait"
)

// claimBatch is the most turns that are taken from the store at once.
const claimBatch = 32

// line is the turns that wait for a worker, oldest first. It is a copy of what the store has, so that a
// worker that comes free costs no query. It may still list a turn that another replica has claimed.
type line struct {
	mu    sync.Mutex
	turns []store.Demand
}

// refresh replaces the turns from the given id on.
func (l *line) refresh(from int64, fresh []store.Demand) {
	l.mu.Lock()
	defer l.mu.Unlock()
	older, _ := slices.BinarySearchFunc(l.turns, from, func(d store.Demand, id int64) int { return cmp.Compare(d.Turn, id) })
	l.turns = append(l.turns[:older], fresh...)
}

// pick takes out the oldest turns whose shares have room, and returns a worker for each.
func (l *line) pick(s *shares) map[int64]seat {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.turns) == 0 {
		return nil
	}
	seats := map[int64]seat{}
	l.turns = slices.DeleteFunc(l.turns, func(d store.Demand) bool {
		if len(seats) == claimBatch {
			return false
		}
		taken, ok := s.take(d)
		if ok {
			seats[d.Turn] = taken
		}
		return ok
	})
	return seats
}

// follow keeps the crew's line up to date.
func (w *Workers) follow(ctx context.Context, c *crew) {
	w.Store.Follow(ctx, store.TurnReady, func(keys []string, everything bool) (time.Time, error) {
		return time.Time{}, w.readLine(ctx, c, store.OldestChange(keys, everything))
	})
}

func (w *Workers) readLine(ctx context.Context, c *crew, from int64) error {
	c.reading.Lock() // or an older reading could replace a newer one
	defer c.reading.Unlock()
	fresh, err := w.Store.Read(ctx).ReadyTurns(from)
	if err == nil {
		c.line.refresh(from, fresh)
		c.shares.ring()
	}
	return err
}

// dispatch claims the turns in the line, as their shares have room.
func (w *Workers) dispatch(ctx context.Context, c *crew) {
	for ctx.Err() == nil {
		seats := c.line.pick(c.shares)
		if len(seats) == 0 {
			select {
			case <-c.shares.freed:
			case <-ctx.Done():
			}
			continue
		}
		ids := make([]int64, 0, len(seats))
		for id := range seats {
			ids = append(ids, id)
		}
		var rows []store.Turn
		err := w.Store.Write(ctx, func(tx *store.Tx) (err error) {
			rows, err = tx.Claim(c.owner, ids...)
			return err
		})
		if err != nil {
			rows = nil
		}
		w.launch(c, seats, rows)
		for err != nil && wait.Sleep(ctx, time.Second) { // those turns are missing from the line
			err = w.readLine(ctx, c, 0)
		}
	}
}

// Take implements [inbox.Workers].
func (w *Workers) Take(ctx context.Context, n int, add func(*store.Tx, int, inbox.Hire) (store.Turn, error)) error {
	c := w.crew.Load()
	var claimed []store.Turn
	seats := map[int64]seat{}
	err := w.Store.Write(ctx, func(tx *store.Tx) error {
		w.launch(c, seats, nil) // those of an attempt that was undone
		claimed = nil
		for i := range n {
			var hired *seat
			row, err := add(tx, i, func(d store.Demand) (owner string) {
				if c != nil {
					if taken, ok := c.shares.take(d); ok {
						hired, owner = &taken, c.owner
					}
				}
				return owner
			})
			if hired != nil && err == nil && row.State == store.Running {
				claimed, seats[row.ID] = append(claimed, row), *hired
			} else if hired != nil {
				c.shares.giveBack(*hired)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		claimed = nil
	}
	w.launch(c, seats, claimed)
	if len(claimed) > 0 && n > 1 { // a /stop among them was relayed before its turn had a worker
		_ = w.interruptStopped(ctx, c) // failing that, the turn stops at its next save
	}
	return err
}

// launch runs claimed turns on the workers that were taken for them, and gives back the others. It empties seats.
func (w *Workers) launch(c *crew, seats map[int64]seat, rows []store.Turn) {
	for _, row := range rows {
		t := &turn{workers: w, row: row, saving: c.saving, shares: c.shares, seat: seats[row.ID]}
		delete(seats, row.ID)
		c.work(row.ID, func(ctx context.Context) {
			t.unseat = sync.OnceFunc(func() { c.shares.giveBack(t.seat) })
			defer t.unseat()
			g, release := w.Current.Hold()
			defer release()
			t.generation = g
			t.run(ctx)
		})
	}
	for _, unused := range seats {
		c.shares.giveBack(unused)
	}
	clear(seats)
}

// awaitModel comes before each step of the model. A turn that got its worker to run an approved command
// has no share of the model yet. If none is free, it goes back to the line, and the error ends it for now.
func (t *turn) awaitModel() error {
	d := store.Demand{Channel: t.row.Channel, Sender: t.row.Sender, Agent: t.asker.Agent, NeedsModel: true}
	if t.seat[0].needsModel || t.shares.trade(&t.seat, d) {
		return nil
	}
	t.reply.settleDraft("…")
	t.reply.closeStatus()
	return cmp.Or(t.save(store.Running, func(tx *store.Tx) error { return tx.DeferTurn(&t.row) }), error(&ending{outcome: waiting}))
}
