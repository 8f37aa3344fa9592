package store

import (
	"maps"
	"slices"
	"sync"
)

// Topic names a kind of change that can be waited for.
type Topic string

// The topics, and the keys that come with them.
const (
	TurnReady      Topic = "turn"    // see [OldestChange]
	TurnStopped    Topic = "stop"    // no key
	RequestChanged Topic = "request" // the request's id
	RequestAsked   Topic = "asked"   // the id of a new, pending request
)

// Outgoing is the topic of a channel's new outbox rows. Its keys are chats.
func Outgoing(channel string) Topic { return Topic("outbox:" + channel) }

// maxKeys bounds what a slow watcher holds; past it, the watcher rereads everything.
const maxKeys = 4096

type signal struct {
	topic Topic
	key   string
}

func (tx *Tx) signal(topic Topic, key string) {
	if sig := (signal{topic, key}); !slices.Contains(tx.signals, sig) {
		tx.signals = append(tx.signals, sig)
	}
}

// Watcher collects the changes on one topic.
type Watcher struct {
	// C is ready when there is something to [Watcher.Take]. It starts out so.
	C <-chan struct{}

	hub   *signals
	topic Topic
	wake  chan struct{}
	keys  map[string]struct{} // nil: anything may have changed
}

// Watch starts collecting the committed changes on topic, from any replica.
func (s *Store) Watch(topic Topic) *Watcher {
	wake := make(chan struct{}, 1)
	wake <- struct{}{}
	w := &Watcher{C: wake, hub: s.signals, topic: topic, wake: wake}
	s.signals.mu.Lock()
	defer s.signals.mu.Unlock()
	s.signals.watchers[topic] = append(s.signals.watchers[topic], w)
	return w
}

// Take returns the keys that have changed since the last call. If everything
// is set they are not known, and the caller must reread.
func (w *Watcher) Take() (keys []string, everything bool) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	keys, everything = slices.Collect(maps.Keys(w.keys)), w.keys == nil
	w.keys = map[string]struct{}{}
	return keys, everything
}

// rewind makes the watcher report everything again, for a caller that failed to reread.
func (w *Watcher) rewind() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.keys = nil
	w.ring()
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.hub.watchers[w.topic] = slices.DeleteFunc(w.hub.watchers[w.topic], func(other *Watcher) bool { return other == w })
}

func (w *Watcher) ring() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

type signals struct {
	mu       sync.Mutex
	watchers map[Topic][]*Watcher
}

func newSignals() *signals { return &signals{watchers: map[Topic][]*Watcher{}} }

func (s *signals) send(sig signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watchers[sig.topic] {
		if len(w.keys) >= maxKeys {
			w.keys = nil
		}
		if w.keys != nil {
			w.keys[sig.key] = struct{}{}
		}
		w.ring()
	}
}

// rewind has every watcher reread, since signals may have been missed.
func (s *signals) rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, watchers := range s.watchers {
		for _, w := range watchers {
			w.keys = nil
			w.ring()
		}
	}
}
