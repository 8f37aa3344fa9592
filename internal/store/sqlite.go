package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"
)

const (
	maxBatch   = 128 // writes that share a commit
	maxReaders = 4
	// hungAfter is how long a commit may take before the disk counts as stuck.
	hungAfter = 30 * time.Second
)

// sqlite has one connection for writes. Whoever gets it also commits the writes
// that have queued up, in the same transaction.
type sqlite struct {
	pool    *sql.DB
	reads   *statements
	conn    *sql.Conn
	writes  *statements
	writing chan struct{} // full while conn is in use
	jobs    chan *job     // unbuffered: its senders are the queue
	closing chan struct{}

	files openFiles
	began atomic.Pointer[time.Time] // of the commit in progress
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
	// As durable as fsync, without a journal write for the file's times. Where there is none, fsync stays.
	_, _ = driver.Fdatasync(true)
	err := checkLength(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createFile(ctx, path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, err := openSQLite(ctx, path, url.Values{"_pragma": {
		"busy_timeout(2000)", "journal_mode(WAL)", "synchronous(FULL)", "cache_size(-1024)", "journal_size_limit(8388608)",
	}})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.scratch, s.files = filepath.Dir(path), filepath.Join(filepath.Dir(path), "files")
	if s.db.(*sqlite).files, err = identify(path, path+"-wal"); err != nil {
		return nil, errors.Join(err, s.Close())
	}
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
	if err := migrate(ctx, pool, goose.DialectSQLite3); err != nil {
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
		writing: make(chan struct{}, 1),
		jobs:    make(chan *job),
		closing: make(chan struct{}),
	}
	return newStore(db, ""), nil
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
	case db.writing <- struct{}{}:
		db.lead(db.gather(j))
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

// lead commits a batch, tells each job how it went, and frees the connection, also after a panic.
func (db *sqlite) lead(batch []*job) {
	err := classify(errors.New("another write in the same transaction panicked"))
	defer func() {
		if err != nil {
			_, _ = db.writes.exec("ROLLBACK") // SQLite may have rolled back already
		}
		for _, j := range batch {
			j.err = cmp.Or(err, j.err)
			close(j.done)
		}
		db.began.Store(nil)
		<-db.writing
	}()
	db.began.Store(new(time.Now()))
	if gone := db.files.verify(); gone != nil {
		err = gone
		return
	}
	err = db.commit(batch)
}

func (db *sqlite) verify() error {
	if began := db.began.Load(); began != nil && time.Since(*began) > hungAfter {
		return classify(fmt.Errorf("a commit has waited over %v for the disk", hungAfter))
	}
	return db.files.verify()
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
				return errors.Join(err, errors.New(j.err.Error())) // as text, so that the other jobs do not match its kind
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
	db.writing <- struct{}{}
	return errors.Join(db.writes.close(), db.conn.Close(), db.reads.close(), db.pool.Close())
}
