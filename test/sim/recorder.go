package sim

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"gateway/channels"
)

// Recorder is the platform-neutral half of a stand-in: what the bot did, and
// which faults are due. The zero value is ready. A stand-in embeds it, and
// calls the methods that are in neither [Observer] nor [Saboteur].
type Recorder struct {
	mu      sync.Mutex
	changed chan struct{} // closed at the next change; nil while nobody waits

	versions []Post // only appended to, so a copy of the slice can be read unlocked
	latest   []int  // for each post, the index of its newest version
	index    map[postKey]int
	acked    map[string]bool
	typings  map[string]int
	connects []time.Time

	faults
	down    bool
	conns   map[net.Conn]bool
	closers []func()
}

type postKey struct{ chat, id string }

// Update runs change under the recorder's lock, then wakes all that wait. With
// [Recorder.Until], it lets a stand-in keep state of its own under that lock.
// Neither's function may call the recorder.
func (r *Recorder) Update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// Until waits for done, which runs under the recorder's lock, to return true.
func (r *Recorder) Until(ctx context.Context, done func() bool) error {
	for {
		r.mu.Lock()
		if done() {
			r.mu.Unlock()
			return nil
		}
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		changed := r.changed
		r.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func read[T any](r *Recorder, get func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return get()
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Record notes a new post, or an edit if Chat and ID are those of an earlier one.
func (r *Recorder) Record(p Post) Post {
	r.Update(func() {
		p.Seq, p.Time, p.Edits = len(r.versions)+1, time.Now(), 0
		key := postKey{p.Chat, p.ID}
		if i, ok := r.index[key]; ok {
			p.Edits = r.versions[r.latest[i]].Edits + 1
			r.latest[i] = len(r.versions)
		} else {
			put(&r.index, key, len(r.latest))
			r.latest = append(r.latest, len(r.versions))
		}
		r.versions = append(r.versions, p)
	})
	return p
}

// Find returns the newest version of a post.
func (r *Recorder) Find(chat, id string) (Post, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, ok := r.index[postKey{chat, id}]
	if !ok {
		return Post{}, false
	}
	return r.versions[r.latest[i]], true
}

// Posts implements [Observer].
func (r *Recorder) Posts() []Post {
	r.mu.Lock()
	defer r.mu.Unlock()
	posts := make([]Post, len(r.latest))
	for i, version := range r.latest {
		posts[i] = r.versions[version]
	}
	return posts
}

// Mark implements [Observer].
func (r *Recorder) Mark() int { return read(r, func() int { return len(r.versions) }) }

// Await implements [Observer].
func (r *Recorder) Await(ctx context.Context, match func(Post) bool) (Post, error) {
	return r.AwaitAfter(ctx, 0, match)
}

// AwaitAfter implements [Observer].
func (r *Recorder) AwaitAfter(ctx context.Context, seq int, match func(Post) bool) (Post, error) {
	for {
		var versions []Post
		err := r.Until(ctx, func() bool { versions = r.versions; return len(versions) > seq })
		if err != nil {
			return Post{}, fmt.Errorf("no post matched: %w%s", err, summary(versions))
		}
		for ; seq < len(versions); seq++ {
			if match(versions[seq]) {
				return versions[seq], nil
			}
		}
	}
}

// summary lists the last few versions, for whoever must find out why none matched.
func summary(versions []Post) (s string) {
	for _, p := range versions[max(0, len(versions)-8):] {
		s += fmt.Sprintf("\n  %d in %v: %q %v", p.Seq, p.Address, channels.Cut(p.Text, 400), p.Buttons)
	}
	return s
}

// RecordTyping notes a typing sign.
func (r *Recorder) RecordTyping(chat string) {
	r.Update(func() { put(&r.typings, chat, r.typings[chat]+1) })
}

// Typings implements [Observer].
func (r *Recorder) Typings(chat string) int { return read(r, func() int { return r.typings[chat] }) }

// AwaitTyping implements [Observer].
func (r *Recorder) AwaitTyping(ctx context.Context, chat string) error {
	return r.Until(ctx, func() bool { return r.typings[chat] > 0 })
}

// SetAcked notes that the bot has acknowledged a message or, on a redelivery, that it must do so again.
func (r *Recorder) SetAcked(id string, acked bool) { r.Update(func() { put(&r.acked, id, acked) }) }

// Acked implements [Observer].
func (r *Recorder) Acked(id string) bool { return read(r, func() bool { return r.acked[id] }) }

// AwaitAck implements [Observer].
func (r *Recorder) AwaitAck(ctx context.Context, id string) error {
	if err := r.Until(ctx, func() bool { return r.acked[id] }); err != nil {
		return fmt.Errorf("message %s was not acknowledged: %w", id, err)
	}
	return nil
}

// RecordConnection notes that a bot has begun to listen.
func (r *Recorder) RecordConnection() {
	r.Update(func() { r.connects = append(r.connects, time.Now()) })
}

// Connections implements [Observer].
func (r *Recorder) Connections() int { return read(r, func() int { return len(r.connects) }) }

// AwaitConnected implements [Observer].
func (r *Recorder) AwaitConnected(ctx context.Context, n int) (time.Time, error) {
	if err := r.Until(ctx, func() bool { return len(r.connects) >= n }); err != nil {
		return time.Time{}, fmt.Errorf("the bot did not connect: %w", err)
	}
	return read(r, func() time.Time { return r.connects[n-1] }), nil
}
