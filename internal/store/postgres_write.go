package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	maxAttempts = 5

	// liftTimeouts follows the BEGIN of a transaction that copies the whole store.
	liftTimeouts = `; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '1min'`

	// Each transaction inserts a receipt. If the answer to its COMMIT is lost, the receipt shows whether it happened.
	insertReceipt = `INSERT INTO receipts (id, created_at) VALUES ($1, ` + dbNow + `)`
)

var errInDoubt = errors.New("a commit may or may not have happened")

func (db *postgres) write(ctx context.Context, fn func(*Tx) error) (*Tx, error) {
	for attempt := 1; ; attempt++ {
		tx, err := db.transact(ctx, `BEGIN`, queryTimeout, fn)
		if attempt == maxAttempts || !lostRace(err) {
			return tx, err
		}
	}
}

func (db *postgres) writeAll(ctx context.Context, fn func(*Tx) error) error {
	_, err := db.transact(ctx, `BEGIN`+liftTimeouts, copyTimeout, fn)
	return err
}

// lostRace reports whether a transaction failed because of another, whose work a new attempt will see.
func lostRace(err error) bool {
	const deadlock, duplicate = "40P01", "23505"
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == deadlock || e.Code == duplicate && e.ConstraintName == "requests_solo")
}

// transact, like a write to SQLite, cannot be cancelled once it has begun.
func (db *postgres) transact(ctx context.Context, begin string, limit time.Duration, fn func(*Tx) error) (*Tx, error) {
	waiting, cancel := context.WithTimeout(ctx, queryTimeout)
	conn, err := db.pool.Acquire(waiting)
	cancel()
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, classify(err)
	}
	defer conn.Release()

	ctx, cancel = onlyDeadline(ctx, limit)
	defer cancel()
	tx := newTx(pgQuerier{ctx: ctx, on: conn})
	if err = tx.exec(begin); err == nil {
		err = tx.run(fn)
	}
	if err == nil {
		return tx, classify(db.commit(ctx, conn, tx.signals))
	}
	_, _ = conn.Exec(ctx, `ROLLBACK`) // if it fails, the pool drops the connection
	return nil, err
}

func (db *postgres) commit(ctx context.Context, conn *pgxpool.Conn, signals []signal) error {
	receipt, sent := rand.Int64(), time.Now()
	var batch pgx.Batch
	batch.Queue(insertReceipt, receipt)
	if len(signals) > 0 {
		batch.Queue(notify, db.payloads(signals))
	}
	batch.Queue(`COMMIT`)
	err := conn.SendBatch(ctx, &batch).Close()
	if _, refused := errors.AsType[*pgconn.PgError](err); err == nil || refused && !conn.Conn().IsClosed() {
		return err
	}
	conn.Release()
	switch committed, doubt := db.inquire(receipt, sent); {
	case doubt != nil:
		// Whoever wrote can no longer know what state its turn is in.
		db.giveUpLeases(errInDoubt)
		return fmt.Errorf("%w: %w", errInDoubt, err)
	case committed:
		return nil
	}
	return err
}

// inquire finds out whether a transaction was committed, by writing its
// receipt. That waits for one still under way, and bars one yet to arrive.
func (db *postgres) inquire(receipt int64, sent time.Time) (committed bool, err error) {
	ctx, cancel := context.WithDeadline(db.open, sent.Add(db.lease)) // well before the receipt is thrown away
	defer cancel()
	for {
		// The inquirer's own receipt has a negative time, in case this answer is lost too.
		var at int64
		err := db.pool.QueryRow(ctx, `INSERT INTO receipts (id, created_at) VALUES ($1, -`+dbNow+`)
			ON CONFLICT (id) DO UPDATE SET id = $1 RETURNING created_at`, receipt).Scan(&at)
		if err == nil {
			return at > 0, ctx.Err()
		}
		if !pause(ctx) {
			return false, err
		}
	}
}

func (db *postgres) dropOldReceipts(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `DELETE FROM receipts WHERE abs(created_at) < (SELECT `+dbNow+` - $1)`, (4 * db.lease).Milliseconds())
	return err
}
