package sockets

import "sync"

// generation is how many entries a [recent] keeps for certain. It holds at most twice that.
const generation = 4096

// recent is a map that forgets what has gone unused the longest. The zero value
// is ready, and it is safe for concurrent use.
type recent[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]V
}

func (r *recent[K, V]) get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok := r.young[key]
	if !ok {
		if value, ok = r.old[key]; ok {
			r.store(key, value)
		}
	}
	return value, ok
}

func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store(key, value)
}

func (r *recent[K, V]) store(key K, value V) {
	if r.young == nil || len(r.young) == generation {
		r.old, r.young = r.young, map[K]V{}
	}
	r.young[key] = value
}
