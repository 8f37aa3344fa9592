package outbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gateway/internal/store"
)

// burst is how many of a person's deliveries keep their place in a chat's queue. After those, people take turns.
const burst = 4

// courier chooses what goes next to one chat. It lasts until the chat has nothing left.
type courier struct {
	sender
	sends  int
	people map[string]*standing
	owed   *standing // whose message has further parts, which nothing may come between
}

// standing is how one person has fared in a chat's queue.
type standing struct {
	sends, last int       // last counts the courier's sends up to theirs
	due         time.Time // when their share of the rate lets the next one go; zero until that is booked
}

// step sends one delivery, or waits until one is due or the queue has grown.
func (c *courier) step(ctx context.Context, q store.Queue, oldest store.Delivery, grown <-chan struct{}) error {
	now, next := time.Now(), oldest
	if s := c.standing(oldest, now); c.owed != s && (c.owed != nil || s.sends >= burst || s.due.After(now)) {
		heads, err := c.store.Read(ctx).OldestOfEach(q, oldest.Chat)
		if err != nil || len(heads) == 0 {
			return err
		}
		next = c.choose(heads, now)
	}
	s := c.standing(next, now)
	if s != c.owed && s.due.After(now) {
		select {
		case <-time.After(s.due.Sub(now)):
		case <-grown:
		case <-ctx.Done():
		}
		return nil
	}
	c.sends++
	*s, c.owed = standing{sends: s.sends + 1, last: c.sends}, nil
	if next.Continues {
		c.owed = s
	}
	return c.deliver(ctx, next)
}

// choose returns the rest of a message that has begun. Failing that, of the deliveries that are due
// first, it returns the oldest from someone within their burst, or else that of whoever has waited longest.
func (c *courier) choose(heads []store.Delivery, now time.Time) store.Delivery {
	if i := slices.IndexFunc(heads, func(d store.Delivery) bool { return c.standing(d, now) == c.owed }); i >= 0 {
		return heads[i]
	}
	c.owed = nil // the rest was dropped
	rank := func(d store.Delivery) (wait time.Duration, last int) {
		s := c.standing(d, now)
		if s.sends >= burst {
			last = s.last
		}
		return max(s.due.Sub(now), 0), last
	}
	return slices.MinFunc(heads, func(a, b store.Delivery) int {
		aWait, aLast := rank(a)
		bWait, bLast := rank(b)
		return cmp.Or(cmp.Compare(aWait, bWait), cmp.Compare(aLast, bLast))
	})
}

// standing returns that of a delivery's person, with their next send booked.
func (c *courier) standing(d store.Delivery, now time.Time) *standing {
	s := c.people[d.Person]
	if s == nil {
		s = &standing{}
		c.people[d.Person] = s
	}
	if s.due.IsZero() {
		s.due = now.Add(c.lane.book(d, s.sends >= burst, now))
	}
	return s
}
