package outbox

import (
	"context"
	"maps"
	"sync"
	"time"

	"gateway/channels"
	"gateway/internal/store"
)

// What one person's deliveries may take of a channel. The rest is for everyone else.
const (
	sendsEach   = maxInFlight / 4
	uploadsEach = maxUploads / 2
)

// A chat that allows fewer than smallPace sends in its window would be slow with a quarter of them kept free.
// There, a person is held to their share only once they have used up their burst.
const smallPace = 10

// share is one person's part of a channel.
type share struct {
	overall        window
	sends, uploads slots
}

func (s *share) idle(now time.Time) bool {
	return len(s.sends)+len(s.uploads) == 0 && s.overall.idle(now)
}

// threeQuarters returns one person's part of a pace.
func threeQuarters(p channels.Pace) channels.Pace {
	p.Count -= p.Count / 4
	return p
}

func (l *lane) share(person string) *share {
	return l.people.get(person, func() *share {
		return &share{overall: window{pace: threeQuarters(l.limits.Overall)}, sends: make(slots, sendsEach), uploads: make(slots, uploadsEach)}
	})
}

// book counts a send against its person's part of the channel's and the chat's rate, and returns how long it must wait.
func (l *lane) book(d store.Delivery, backlogged bool, now time.Time) time.Duration {
	pause := l.share(d.Person).overall.reserve(now)
	if d.Direct {
		return pause
	}
	inChat := l.members.get(member{d.Chat, d.Person}, func() *window { return &window{pace: threeQuarters(l.limits.PerGroup)} })
	if wait := inChat.reserve(now); backlogged || l.limits.PerGroup.Count >= smallPace {
		return max(pause, wait)
	}
	return pause
}

// member is a person in a group chat.
type member struct{ chat, person string }

// slots bounds how many do something at once. They get their turn in the order that they came.
type slots chan struct{}

// with calls fn while it holds a slot.
func (s slots) with(ctx context.Context, fn func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return fn()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// recent is a map that forgets its idle values as it grows. The zero value is ready.
type recent[K comparable, V interface{ idle(time.Time) bool }] struct {
	mu      sync.Mutex
	values  map[K]V
	sweepAt int
}

func (r *recent[K, V]) get(key K, create func() V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v, ok := r.values[key]; ok {
		return v
	}
	if r.values == nil {
		r.values = map[K]V{}
	}
	if len(r.values) > r.sweepAt {
		now := time.Now()
		maps.DeleteFunc(r.values, func(_ K, v V) bool { return v.idle(now) })
		r.sweepAt = 2*len(r.values) + 256
	}
	r.values[key] = create()
	return r.values[key]
}
