package ssh

import (
	"context"
	"sync"
	"time"
)

// connection is what [shared] keeps.
type connection interface {
	// works reports whether it is fit for new work. That may take a round trip.
	works(ctx context.Context) bool
	// drop ends it, without waiting for the other side. It may be called again.
	drop(why error)
}

// shared opens one connection for each key, and keeps it while it is held and for linger after that.
// Its lock is never held while it waits for a server.
type shared[C connection] struct {
	linger time.Duration

	mu      sync.Mutex
	current map[string]*entry[C]
	all     map[*entry[C]]bool // with those that are retired, but still held
	closed  bool
	opening sync.WaitGroup
}

type entry[C connection] struct {
	key    string
	cancel context.CancelFunc // ends its opening
	ready  chan struct{}      // closed once conn or err is set
	conn   C
	err    error

	holds  int
	expiry *time.Timer // set while it lingers
}

// hold returns the connection for key, and a function that lets go of it. If there is none that works,
// open makes one on a goroutine of its own, so a caller who gives up does not fail the others.
func (s *shared[C]) hold(ctx context.Context, key string, open func(context.Context) (C, error)) (C, func(), error) {
	var none C
	for again := false; ; again = true {
		e, isNew, err := s.enter(key, open)
		if err != nil {
			return none, nil, err
		}
		release := sync.OnceFunc(func() { s.leave(e) })
		select {
		case <-e.ready:
			err = e.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err == nil && (isNew || again || e.conn.works(ctx)) {
			return e.conn, release, nil
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			release()
			return none, nil, err
		}
		// It may only be slow, so the commands that run on it are left to finish.
		s.mu.Lock()
		s.forget(e)
		s.mu.Unlock()
		release()
	}
}

// enter takes a hold on the entry for key, and reports whether that has yet to open.
func (s *shared[C]) enter(key string, open func(context.Context) (C, error)) (e *entry[C], isNew bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, false, errClosed
	}
	if s.current == nil {
		s.current, s.all = map[string]*entry[C]{}, map[*entry[C]]bool{}
	}
	if e = s.current[key]; e == nil {
		ctx, cancel := context.WithCancel(context.Background())
		e = &entry[C]{key: key, cancel: cancel, ready: make(chan struct{}), holds: 1} // the opener's
		s.current[key], s.all[e] = e, true
		s.opening.Go(func() { s.open(ctx, e, open) })
	}
	e.holds++
	e.stopLingering()
	return e, !isClosed(e.ready), nil
}

func (s *shared[C]) open(ctx context.Context, e *entry[C], open func(context.Context) (C, error)) {
	defer s.leave(e)
	defer e.cancel()
	conn, err := open(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.conn, e.err = conn, err; err != nil {
		s.forget(e)
	}
	close(e.ready)
}

// leave gives up a hold. After the last one, the connection lingers, or is dropped if it is no longer current.
func (s *shared[C]) leave(e *entry[C]) {
	s.mu.Lock()
	e.holds--
	unused := e.holds == 0
	lingers := unused && s.linger > 0 && s.current[e.key] == e
	if lingers {
		var expiry *time.Timer
		expiry = time.AfterFunc(s.linger, func() { s.retire(func(other *entry[C]) bool { return other.expiry == expiry }) })
		e.expiry = expiry
	} else if unused {
		s.forget(e)
		delete(s.all, e)
	}
	s.mu.Unlock()
	if unused && !lingers && e.err == nil {
		e.conn.drop(errClosed)
	}
}

// forget keeps e from being handed out again. The caller holds s.mu.
func (s *shared[C]) forget(e *entry[C]) {
	if s.current[e.key] == e {
		delete(s.current, e.key)
	}
}

func (e *entry[C]) stopLingering() {
	if e.expiry != nil {
		e.expiry.Stop()
		e.expiry = nil
	}
}

// retire drops the chosen connections, each once it is unused.
func (s *shared[C]) retire(chosen func(*entry[C]) bool) {
	var retired []*entry[C]
	s.mu.Lock()
	for _, e := range s.current {
		if chosen(e) {
			s.forget(e)
			e.stopLingering()
			e.holds++
			retired = append(retired, e)
		}
	}
	s.mu.Unlock()
	for _, e := range retired {
		s.leave(e)
	}
}

// close drops every connection, held or not.
func (s *shared[C]) close() {
	var all []*entry[C]
	s.mu.Lock()
	s.closed, s.current = true, nil
	for e := range s.all {
		e.cancel()
		e.stopLingering()
		all = append(all, e)
	}
	s.mu.Unlock()
	s.opening.Wait()
	for _, e := range all {
		if e.err == nil {
			e.conn.drop(errClosed)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
