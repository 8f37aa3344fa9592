// Package store keeps everything that must survive a crash, in SQLite or PostgreSQL.
//
// Start at [Store.Write]: what one function does to its [Tx] is on disk, all
// or nothing, before Write returns. The store knows the shape of its records,
// and nothing about why they are made.
package store

import (
	"context"
	"errors"
	"sync"
)

var (
	// ErrNotFound reports that no record has the given id.
	ErrNotFound = errors.New("not found")
	// ErrInUse reports that a replica is running on the database, or was until just now.
	ErrInUse = errors.New("a replica is using the database")
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db      database
	signals *signals
	health  health
	scratch string // the folder in which copies are built
	files   string // the folder of kept files; empty if they go in the database

	partWriter sync.Mutex
	backingUp  chan struct{} // full while a backup is made
}

func newStore(db database, scratch string) *Store {
	return &Store{db: db, signals: newSignals(), scratch: scratch, backingUp: make(chan struct{}, 1)}
}

// database is what differs between SQLite and PostgreSQL.
type database interface {
	reader(ctx context.Context) Reader
	// snapshot shows fn the database as it stood at one moment, for as long as it needs.
	snapshot(ctx context.Context, fn func(Reader) error) error
	// write runs fn in a transaction, and returns the Tx that was committed.
	write(ctx context.Context, fn func(*Tx) error) (*Tx, error)
	// writeAll is write for as long as a copy of the whole store needs.
	writeAll(ctx context.Context, fn func(*Tx) error) error
	// alone runs fn while no other process can use the database, or fails with [ErrInUse].
	alone(ctx context.Context, fn func(context.Context) error) error
	join(ctx context.Context, s *Store) (Lease, error)
	hold(ctx context.Context, name string, fn func(context.Context))
	// verify finds what no query would report.
	verify() error
	close() error
}

// Read returns a view of what has been committed.
func (s *Store) Read(ctx context.Context) Reader {
	r := s.db.reader(ctx)
	r.of = s
	return r
}

// Write commits what fn does, unless it returns an error. It may call fn more
// than once, so fn must leave other effects to [Tx.After], and must not block
// or use the Store.
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
	if err := s.Broken(); err != nil {
		return err // writing on could spread the damage
	}
	tx, err := s.db.write(ctx, fn)
	if err != nil {
		s.observe(err)
		return err
	}
	for _, sig := range tx.signals {
		s.signals.send(sig)
	}
	s.unlink(tx.dropped)
	for _, after := range tx.after {
		after()
	}
	return nil
}

// Lease is a process's right to work on the turns that bear its Owner.
type Lease struct {
	Owner string
	// Lost is closed when the right has lapsed, and the work must stop.
	Lost <-chan struct{}
}

// Join takes a lease that lasts until ctx ends, and frees the turns of
// processes that have died.
func (s *Store) Join(ctx context.Context) (Lease, error) {
	lease, err := s.db.join(ctx, s)
	s.observe(err)
	return lease, err
}

// Hold runs fn while this process alone holds name. If it loses name, it ends
// fn's context and runs fn again once it has name back. It returns when ctx
// ends, or when fn returns of its own accord.
func (s *Store) Hold(ctx context.Context, name string, fn func(context.Context)) {
	s.db.hold(ctx, name, fn)
}

// Shared reports whether other replicas may be using the database.
func (s *Store) Shared() bool {
	_, shared := s.db.(*postgres)
	return shared
}

// Close waits for the write in progress, and closes the database.
func (s *Store) Close() error { return s.db.close() }
