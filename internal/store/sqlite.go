package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

const (
	maxBatch   = 128 // writes that share a commit
	maxReaders = 4
)

// sqlite has one writer, which commits whatever has queued up in one transaction.
type sqlite struct {
	pool    *sql.DB
	reads   *statements
	conn    *sql.Conn
	writes  *statements
	jobs    chan *job
	closing chan struct{}
	closed  chan struct{}
}

type job struct {
	fn   func(*Tx) error
	tx   *Tx
	err  error
	done chan struct{}
}

// OpenFile opens the SQLite database at path, creating or migrating it. The
// caller makes sure that no other process has it open.
func OpenFile(ctx context.Context, path string) (*Store, error) {
	// SQLite would create the file readable by all, and copies its mode to the log.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	s, err := openSQLite(ctx, path, url.Values{"_pragma": {"busy_timeout(2000)", "journal_mode(WAL)", "synchronous(FULL)", "cache_size(-1024)", "journal_size_limit(8388608)"}})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.scratch = filepath.Dir(path)
	return s, nil
}

// OpenMemory opens an empty database that ends with the process.
func OpenMemory(ctx context.Context) (*Store, error) {
	return openSQLite(ctx, "/"+rand.Text(), url.Values{"vfs": {"memdb"}, "_pragma": {"busy_timeout(10000)"}})
}

func fileURL(path string, options url.Values) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options.Encode()}).String()
}

func openSQLite(ctx context.Context, path string, options url.Values) (*Store, error) {
	pool, err := sql.Open("sqlite", fileURL(path, options))
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(maxReaders + 1)
	pool.SetMaxIdleConns(maxReaders + 1)
	if err := migrate(ctx, pool, goose.DialectSQLite3, "INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB"); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	db := &sqlite{
		pool:    pool,
		reads:   &statements{prepare: pool.PrepareContext},
		conn:    conn,
		writes:  &statements{prepare: conn.PrepareContext},
		jobs:    make(chan *job),
		closing: make(chan struct{}),
		closed:  make(chan struct{}),
	}
	go db.serveWrites()
	return &Store{db: db, signals: &signals{}}, nil
}

// reader ignores its context: local reads are short, and to watch one costs a goroutine.
func (db *sqlite) reader(context.Context) Reader { return Reader{q: db.reads} }

func (db *sqlite) snapshot(ctx context.Context, fn func(Reader) error) error {
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has changed nothing
	return fn(Reader{q: &statements{prepare: tx.PrepareContext}})
}

func (db *sqlite) write(ctx context.Context, fn func(*Tx) error) (*Tx, error) {
	j := &job{fn: fn, tx: newTx(db.writes), done: make(chan struct{})}
	select {
	case db.jobs <- j:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-db.closing:
		return nil, sql.ErrConnDone
	}
	<-j.done
	return j.tx, j.err
}

func (db *sqlite) writeAll(ctx context.Context, fn func(*Tx) error) error {
	_, err := db.write(ctx, fn)
	return err
}

func (db *sqlite) serveWrites() {
	defer close(db.closed)
	for {
		select {
		case first := <-db.jobs:
			batch := db.gather(first)
			if err := db.commit(batch); err != nil {
				_, _ = db.writes.exec("ROLLBACK") // SQLite may have rolled back already
				for _, j := range batch {
					j.err = err
				}
			}
			for _, j := range batch {
				close(j.done)
			}
		case <-db.closing:
			return
		}
	}
}

func (db *sqlite) gather(first *job) []*job {
	batch := []*job{first}
	for len(batch) < maxBatch {
		select {
		case j := <-db.jobs:
			batch = append(batch, j)
		default:
			return batch
		}
	}
	return batch
}

// commit undoes a job that fails by itself, and returns an error if all must fail.
func (db *sqlite) commit(batch []*job) error {
	control := newTx(db.writes)
	if err := control.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if len(batch) == 1 {
		if err := batch[0].tx.run(batch[0].fn); err != nil {
			return err
		}
		return control.exec("COMMIT")
	}
	for _, j := range batch {
		if err := control.exec("SAVEPOINT job"); err != nil {
			return err
		}
		if j.err = j.tx.run(j.fn); j.err != nil {
			if err := control.exec("ROLLBACK TO job"); err != nil {
				return errors.Join(err, errors.New(j.err.Error())) // its kind is no business of the other jobs
			}
		}
		if err := control.exec("RELEASE job"); err != nil {
			return err
		}
	}
	return control.exec("COMMIT")
}

// join frees every turn, since whoever had the file open before has died.
func (db *sqlite) join(ctx context.Context, s *Store) (Lease, error) {
	return Lease{Owner: rand.Text()}, s.Write(ctx, func(tx *Tx) error { return tx.freeTurns("TRUE") })
}

func (db *sqlite) hold(ctx context.Context, _ string, fn func(context.Context)) { fn(ctx) }

func (db *sqlite) alone(ctx context.Context, fn func(context.Context) error) error { return fn(ctx) }

func (db *sqlite) close() error {
	close(db.closing)
	<-db.closed
	return errors.Join(db.writes.close(), db.conn.Close(), db.reads.close(), db.pool.Close())
}
