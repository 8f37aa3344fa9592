package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"go.uber.org/zap"

	"gateway/internal/wait"
)

// heartbeat is the pause between renewals of a lease, and between looks for lapsed ones.
const heartbeat = 500 * time.Millisecond

var errLapsed = errors.New("the lease could not be renewed in time")

func (db *postgres) join(ctx context.Context, s *Store) (Lease, error) {
	owner, asked := rand.Text(), time.Now()
	joining, cancel := context.WithTimeout(ctx, db.lease/3)
	defer cancel()
	if _, err := db.beats.Exec(joining, `INSERT INTO leases (owner, expires_at) VALUES ($1, `+dbNow+` + $2)`, owner, db.lease.Milliseconds()); err != nil {
		return Lease{}, classify(err)
	}
	sure, giveUp := context.WithCancelCause(db.open)
	db.leases.Store(owner, giveUp)
	working, stop := context.WithCancel(ctx)
	unwatch := context.AfterFunc(sure, stop)
	db.background.Go(func() { db.watchLeases(working, s) })
	db.background.Go(func() {
		db.renew(working, owner, asked, giveUp)
		if sure.Err() != nil && db.open.Err() == nil {
			db.log.Error("this replica has lost its lease, and stops its turns and commands", zap.Error(context.Cause(sure)))
		}
		select {
		case <-ctx.Done(): // the work has stopped, so the turns need not wait for the lease to run out
			db.leave(s, owner)
		case <-db.open.Done():
			if ctx.Err() != nil {
				db.leave(s, owner)
			}
		}
		unwatch()
		giveUp(nil)
		db.leases.Delete(owner)
	})
	return Lease{Owner: owner, Lost: sure.Done()}, nil
}

// renew keeps a lease until ctx ends. If it cannot, it gives up when a third of the lease
// is still left, so that our commands have ended before another replica takes their turns.
func (db *postgres) renew(ctx context.Context, owner string, asked time.Time, giveUp context.CancelCauseFunc) {
	trust := db.lease * 2 / 3
	doubt := time.AfterFunc(time.Until(asked.Add(trust)), func() { giveUp(errLapsed) })
	defer doubt.Stop()
	for wait.Sleep(ctx, heartbeat) {
		asked = time.Now()
		renewing, cancel := context.WithTimeout(ctx, trust/2)
		tag, err := db.beats.Exec(renewing, `UPDATE leases SET expires_at = `+dbNow+` + $2
			WHERE owner = $1 AND expires_at > `+dbNow, owner, db.lease.Milliseconds())
		cancel()
		switch {
		case err != nil:
		case tag.RowsAffected() == 0:
			giveUp(errLapsed)
		default:
			doubt.Reset(time.Until(asked.Add(trust)))
		}
	}
}

func (db *postgres) giveUpLeases(cause error) {
	for _, giveUp := range db.leases.Range {
		giveUp.(context.CancelCauseFunc)(cause)
	}
}

func (db *postgres) leave(s *Store, owner string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	// If this fails, the lease runs out instead.
	_ = s.Write(ctx, func(tx *Tx) error {
		return errors.Join(tx.exec(`DELETE FROM leases WHERE owner = $1`, owner), tx.freeTurns(`owner = $1`, owner))
	})
}

// watchLeases frees the turns of dead replicas until ctx ends. What fails is tried again at the next beat.
func (db *postgres) watchLeases(ctx context.Context, s *Store) {
	var tidied time.Time
	for ok := true; ok; ok = wait.Sleep(ctx, heartbeat) {
		sweeping, cancel := context.WithTimeout(ctx, queryTimeout)
		if db.sweep(sweeping, s) == nil && time.Since(tidied) > db.lease && db.dropOldReceipts(sweeping) == nil {
			tidied = time.Now()
		}
		cancel()
	}
}

func (db *postgres) sweep(ctx context.Context, s *Store) error {
	r := Reader{q: pgQuerier{ctx: ctx, on: db.pool}}
	if _, err := r.q.exec(`DELETE FROM leases WHERE expires_at <= ` + dbNow); err != nil {
		return err
	}
	// An owner with no lease never has one again, so this cannot be out of date
	// by the time that it is acted on. The turns that are ready show up as "".
	owners, err := all(r, cell[string], `SELECT DISTINCT owner FROM inbox WHERE state <> 'done' AND state IN ('ready', 'running')
		AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.owner = inbox.owner)`)
	for _, owner := range owners {
		if owner == "" {
			// This has each replica read its line again, in case a claim was refused or a signal lost.
			s.signals.send(signal{topic: TurnReady})
			continue
		}
		err = errors.Join(err, s.Write(ctx, func(tx *Tx) error {
			tx.After(func() { db.log.Warn("the turns of a replica whose lease has lapsed are taken over") })
			return tx.freeTurns(`owner = $1`, owner)
		}))
	}
	return err
}
