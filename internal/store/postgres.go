package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"go.uber.org/zap"
)

const (
	// queryTimeout bounds a read, a write, or the making of a connection.
	queryTimeout = 10 * time.Second
	// copyTimeout bounds a migration, or a copy of the whole store.
	copyTimeout = time.Hour

	defaultLease = 15 * time.Second
	minLease     = 3 * time.Second
	poolSize     = 10

	// lockKey is the advisory lock for the name in $1. Stores in different schemas share none.
	lockKey = `hashtextextended(current_schema() || ' ' || $1, 0)`
	// dbNow is the time by the one clock that all replicas share.
	dbNow = `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`
)

var postgresDialect = dialect{
	forUpdate: ` FOR UPDATE`,
	lock:      `SELECT pg_advisory_xact_lock(` + lockKey + `)`,
	leased:    ` AND EXISTS (SELECT 1 FROM leases WHERE leases.owner = $1 AND expires_at > ` + dbNow + `)`,
	hasTable:  `SELECT to_regclass($1) IS NOT NULL`,
	lastID:    `SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass), 0)`,
	setLastID: `SELECT setval(pg_get_serial_sequence($1, $2), $3)`,
	// Without the 0, the planner walks the whole table backwards in the hope of an early match.
	findWords: `SELECT rowid FROM audit_words WHERE string_to_array(words, ' ') @> string_to_array($1, ' ')
		AND rowid + 0 BETWEEN $2::bigint AND $3::bigint ORDER BY rowid + 0 DESC LIMIT $4`,
}

// postgres is one replica's connections. Each write is a transaction of its
// own, at READ COMMITTED, and row locks keep writers apart.
type postgres struct {
	id    string // tells this replica's notifications from the others'
	pool  *pgxpool.Pool
	beats *pgxpool.Pool // for heartbeats alone, which must not queue behind work
	lease time.Duration
	locks locks
	log   *zap.Logger

	leases sync.Map // owner to the context.CancelCauseFunc that gives the lease up

	open       context.Context // ends at Close
	stop       context.CancelFunc
	background sync.WaitGroup
}

// OpenPostgres opens the database at url, creating or migrating its tables.
// Any number of processes may have it open. Backups are built in scratch.
func OpenPostgres(ctx context.Context, url, scratch string, log *zap.Logger) (*Store, error) {
	config, lease, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if err := migratePostgres(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	db := &postgres{id: rand.Text(), lease: lease, log: log}
	db.open, db.stop = context.WithCancel(context.WithoutCancel(ctx))
	single := config.Copy()
	single.MinConns, single.MinIdleConns, single.MaxConns = 0, 0, 1
	if db.beats, err = pgxpool.NewWithConfig(db.open, single); err != nil {
		return nil, err
	}
	if db.pool, err = pgxpool.NewWithConfig(db.open, config); err != nil {
		db.beats.Close()
		return nil, err
	}
	if err := db.locks.connect(db.open, config.ConnConfig); err != nil {
		return nil, errors.Join(err, db.close())
	}
	s := newStore(db, scratch)
	db.background.Go(func() {
		db.keep("locks", func() error { return db.locks.serve(db.open, config.ConnConfig) })
	})
	db.background.Go(func() {
		db.keep("notifications", func() error { return db.listen(config.ConnConfig, s.signals) })
	})
	return s, nil
}

// migratePostgres has replicas that start together take turns.
func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	config = withSettings(config, "statement_timeout = 0")
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer hangUp(conn) // which frees the lock
	if err := checkServer(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(`+lockKey+`)`, "migration"); err != nil {
		return err
	}
	db := stdlib.OpenDB(*config)
	defer db.Close()
	return migrate(ctx, db, goose.DialectPostgres)
}

// keep runs serve, which holds a connection of its own, and runs it again after each failure, until Close.
func (db *postgres) keep(purpose string, serve func() error) {
	var failed time.Time
	for {
		err := serve()
		if db.open.Err() == nil && time.Since(failed) > 2*queryTimeout { // once for each outage
			db.log.Warn("a connection to PostgreSQL is lost; trying again", zap.String("for", purpose), zap.Error(err))
		}
		failed = time.Now()
		if !pause(db.open) {
			return
		}
	}
}

func (db *postgres) reader(ctx context.Context) Reader {
	return Reader{q: pgQuerier{ctx: ctx, on: db.pool, each: queryTimeout}}
}

func (db *postgres) snapshot(ctx context.Context, fn func(Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	options := pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY` + liftTimeouts}
	return pgx.BeginTxFunc(ctx, db.pool, options, func(tx pgx.Tx) error {
		return fn(Reader{q: pgQuerier{ctx: ctx, on: tx}})
	})
}

func (db *postgres) verify() error { return nil }

func (db *postgres) close() error {
	db.stop()
	db.background.Wait()
	db.pool.Close()
	db.beats.Close()
	return nil
}
