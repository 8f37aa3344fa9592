package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
)

// HealthChanged is the topic on which a store tells its own process that [Store.Check] or [Store.Stalled] has news.
const HealthChanged Topic = "health"

type health struct {
	failing atomic.Bool           // since the last check
	damage  atomic.Pointer[error] // the first sign of it

	mu      sync.Mutex
	stalled map[Topic]error
}

// observe takes note of how a read or a write has failed.
func (s *Store) observe(err error) {
	if !errors.Is(err, ErrUnavailable) {
		return
	}
	damaged := errors.Is(err, ErrBroken) && s.health.damage.CompareAndSwap(nil, &err)
	if began := !s.health.failing.Swap(true); began || damaged {
		s.signals.send(signal{topic: HealthChanged})
	}
}

// Broken returns the [ErrBroken] that has stopped the store, or nil.
func (s *Store) Broken() error {
	if err := s.health.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// Check returns nil if the database takes writes. It makes one only after a failure.
func (s *Store) Check(ctx context.Context) error {
	if err := s.db.verify(); err != nil {
		s.observe(err)
		return err
	}
	if !s.health.failing.Load() && s.Broken() == nil {
		_, err := s.Read(ctx).Note("store", "checked")
		return err
	}
	err := s.Write(ctx, probe)
	if err == nil {
		err = s.Write(ctx, func(tx *Tx) error { return tx.SetNote("store", "checked", "") })
	}
	if err == nil {
		s.health.failing.Store(false)
	}
	return cmp.Or(s.Broken(), err)
}

// probe fails wherever a turn would: it touches every table, and writes 100 KB in case the disk is nearly full.
func probe(tx *Tx) error {
	for _, table := range tables {
		if err := tx.exec(`DELETE FROM ` + table.name + ` WHERE FALSE`); err != nil {
			return err
		}
	}
	return tx.SetNote("store", "checked", strings.Repeat(rand.Text(), 4096))
}

// Stalled returns the topics whose follower fails although the database works, as on a record that it cannot read.
// One that has recovered since it stalled has a nil error.
func (s *Store) Stalled() map[Topic]error {
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	return maps.Clone(s.health.stalled)
}

func (s *Store) setStalled(topic Topic, err error) {
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	if s.health.stalled == nil {
		s.health.stalled = map[Topic]error{}
	}
	s.health.stalled[topic] = err
	s.signals.send(signal{topic: HealthChanged})
}
