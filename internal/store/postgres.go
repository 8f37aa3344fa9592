package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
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
	forUpdate:  ` FOR UPDATE`,
	skipLocked: ` FOR UPDATE SKIP LOCKED`,
	lock:       `SELECT pg_advisory_xact_lock(` + lockKey + `)`,
	leased:     ` AND EXISTS (SELECT 1 FROM leases WHERE leases.owner = $1 AND expires_at > ` + dbNow + `)`,
	hasTable:   `SELECT to_regclass($1) IS NOT NULL`,
	lastID:     `SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass), 0)`,
	setLastID:  `SELECT setval(pg_get_serial_sequence($1, $2), $3)`,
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
	s := &Store{db: db, signals: &signals{}, scratch: scratch}
	db.background.Go(func() {
		db.keep("locks", func() error { return db.locks.serve(db.open, config.ConnConfig) })
	})
	db.background.Go(func() {
		db.keep("notifications", func() error { return db.listen(config.ConnConfig, s.signals) })
	})
	return s, nil
}

func parseURL(url string) (*pgxpool.Config, time.Duration, error) {
	plain, err := pgx.ParseConfig(url)
	var config *pgxpool.Config
	if err == nil {
		config, err = pgxpool.ParseConfig(url)
	}
	if err != nil {
		// The error quotes the URL, and only its cause is sure to hold no password.
		return nil, 0, errors.Join(errors.New("the URL is not one that PostgreSQL understands"), errors.Unwrap(err))
	}
	if plain.RuntimeParams["pool_max_conns"] == "" {
		config.MaxConns = poolSize
	}
	config.PingTimeout = time.Second
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = queryTimeout / 2
	}

	params, lease := config.ConnConfig.RuntimeParams, defaultLease
	if text, ok := params["lease"]; ok {
		if lease, err = time.ParseDuration(text); err != nil || lease < minLease {
			return nil, 0, fmt.Errorf("the URL has lease=%s; write a duration of %s or more, such as lease=30s", text, minLease)
		}
		delete(params, "lease")
	}
	if params["application_name"] == "" {
		params["application_name"] = "gateway"
	}
	if params["synchronous_commit"] != "remote_apply" {
		params["synchronous_commit"] = "on"
	}
	params["client_encoding"] = "UTF8"
	params["default_transaction_isolation"] = "read committed"
	params["statement_timeout"] = millis(queryTimeout - 2*time.Second)
	// A replica that is paused or cut off must not keep its row locks from the others.
	params["idle_in_transaction_session_timeout"] = millis(lockTimeout)
	params["tcp_user_timeout"] = millis(queryTimeout)
	return config, lease, nil
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// migratePostgres has replicas that start together take turns.
func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	config = config.Copy()
	config.RuntimeParams["statement_timeout"] = "0"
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
	return migrate(ctx, db, goose.DialectPostgres, "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY", "BYTEA")
}

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var encoding string
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).Scan(&version, &encoding)
	switch {
	case err != nil:
		return err
	case version < 14:
		return fmt.Errorf("the server is PostgreSQL %d; replicas need 14 or newer", version)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the database's encoding is %s, which cannot hold every message; create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// keep runs the user of a standing connection again each time that it fails, until Close.
func (db *postgres) keep(purpose string, serve func() error) {
	var logged time.Time
	for {
		err := serve()
		if db.open.Err() == nil && time.Since(logged) > queryTimeout {
			logged = time.Now()
			db.log.Warn("a connection to PostgreSQL is lost; trying again", zap.String("for", purpose), zap.Error(err))
		}
		if !pause(db.open) {
			return
		}
	}
}

// connect makes a standing connection, which the server ends if it is silent for longer than idle.
func connect(ctx context.Context, config *pgx.ConnConfig, idle time.Duration) (*pgx.Conn, error) {
	config = config.Copy()
	config.RuntimeParams["idle_session_timeout"] = millis(idle)
	return pgx.ConnectConfig(ctx, config)
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
}

func (db *postgres) reader(ctx context.Context) Reader {
	return Reader{q: pgQuerier{ctx: ctx, on: db.pool, each: queryTimeout}}
}

func (db *postgres) snapshot(ctx context.Context, fn func(Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	return pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY` + patiently}, func(tx pgx.Tx) error {
		return fn(Reader{q: pgQuerier{ctx: ctx, on: tx}})
	})
}

func (db *postgres) close() error {
	db.stop()
	db.background.Wait()
	db.pool.Close()
	db.beats.Close()
	return nil
}
