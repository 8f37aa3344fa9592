package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"gateway/internal/wait"
)

const (
	// lockTimeout is how long the server lets a silent replica keep its locks.
	lockTimeout = 4 * time.Second
	// lockTrust is how long a replica relies on its locks, counted from the last query that got an answer.
	lockTrust = 3 * time.Second
	// lockPoll is the pause between signs of life, and between tries for a lock.
	lockPoll = 250 * time.Millisecond

	// openLock is shared by all who have the store open, and held alone by one who replaces it.
	openLock = "open"
)

var errLocksInDoubt = errors.New("the server has not answered in time, so our locks may have passed on")

// locks holds all of a replica's advisory locks, on one connection at a time.
type locks struct{ current atomic.Pointer[lockSession] }

type lockSession struct {
	sure  context.Context // ends before the server can have freed our locks, or as soon as we learn that it has
	end   context.CancelCauseFunc
	doubt *time.Timer

	mu   sync.Mutex
	conn *pgx.Conn
	held map[string]bool // the server would grant a session the same lock twice
}

func (l *locks) connect(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := connect(ctx, config, lockTimeout)
	if err != nil {
		return err
	}
	s := &lockSession{conn: conn, held: map[string]bool{}}
	s.sure, s.end = context.WithCancelCause(ctx)
	s.doubt = time.AfterFunc(lockTrust, func() { s.end(errLocksInDoubt) })
	if !s.ask(`SELECT pg_try_advisory_lock_shared(`+lockKey+`)`, openLock) {
		s.end(errors.New("`gateway restore` or `gateway move` is at work on this database; try again when it has finished"))
		s.close()
		return context.Cause(s.sure)
	}
	l.current.Store(s)
	return nil
}

// serve keeps a session alive, and returns why it has ended.
func (l *locks) serve(ctx context.Context, config *pgx.ConnConfig) error {
	s := l.current.Load()
	if s.sure.Err() != nil {
		s.close()
		if err := l.connect(ctx, config); err != nil {
			return err
		}
		s = l.current.Load()
	}
	defer s.close()
	for wait.Sleep(s.sure, lockPoll) {
		s.mu.Lock()
		s.ask(`SELECT TRUE`)
		s.mu.Unlock()
	}
	return context.Cause(s.sure)
}

func (s *lockSession) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubt.Stop()
	if errors.Is(context.Cause(s.sure), context.Canceled) {
		// The server notices a closed socket in its own time, and a restore may follow at once.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = s.conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	}
	hangUp(s.conn)
}

// ask returns the answer to a query, or ends the session and returns false. The caller holds mu.
func (s *lockSession) ask(query string, args ...any) (answer bool) {
	asked := time.Now()
	if err := s.conn.QueryRow(s.sure, query, args...).Scan(&answer); err != nil {
		s.end(err)
		return false
	}
	s.doubt.Reset(time.Until(asked.Add(lockTrust)))
	return answer
}

// with runs fn if name is free, and ends its context if the lock is lost.
func (s *lockSession) with(ctx context.Context, name string, fn func(context.Context)) (ran, lost bool) {
	s.mu.Lock()
	if ran = !s.held[name] && s.ask(`SELECT pg_try_advisory_lock(`+lockKey+`)`, name); ran {
		s.held[name] = true
	}
	s.mu.Unlock()
	if !ran {
		return false, false
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, name)
		s.ask(`SELECT pg_advisory_unlock(`+lockKey+`)`, name)
	}()
	held, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.sure, cancel)()
	fn(held)
	return true, s.sure.Err() != nil
}

func (db *postgres) hold(ctx context.Context, name string, fn func(context.Context)) {
	for db.open.Err() == nil {
		if ran, lost := db.locks.current.Load().with(ctx, "hold "+name, fn); ran && !lost || !wait.Sleep(ctx, lockPoll) {
			return
		}
	}
}

func (db *postgres) alone(ctx context.Context, fn func(context.Context) error) (err error) {
	ran, _ := db.locks.current.Load().with(ctx, openLock, func(ctx context.Context) {
		// A replica that has just lost its connection is known only by its lease.
		var leases int
		if leases, err = value[int](db.reader(ctx), `SELECT count(*) FROM leases WHERE expires_at > `+dbNow); leases > 0 {
			err = ErrInUse
		} else if err == nil {
			err = fn(ctx)
		}
	})
	if !ran {
		return ErrInUse
	}
	return err
}
