package outbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gateway/internal/store"
)

// burst is how many deliveries one person may send to a chat in their stored order. After that, people take turns,
// so that one long answer does not hold up everyone else in a group.
const burst = 4

// chatSender chooses what goes next to one chat. It lasts until the chat has nothing left.
type chatSender struct {
	sender
	sends      int // to this chat, so far
	people     map[string]*person
	midMessage *person // whose split message is half sent; its other parts go first
}

// person is what one person has sent through a [chatSender].
type person struct {
	sends int
	last  int       // the chat's count of sends at their latest one
	due   time.Time // when their share of the rate allows the next; zero until that is reserved
}

// step sends one delivery, or waits until one is due or the queue has grown.
func (c *chatSender) step(ctx context.Context, q store.Queue, oldest store.Delivery, grown <-chan struct{}) error {
	now, next := time.Now(), oldest
	if s := c.personOf(oldest, now); c.midMessage != s && (c.midMessage != nil || s.sends >= burst || s.due.After(now)) {
		heads, err := c.store.Read(ctx).OldestOfEach(q, oldest.Chat)
		if err != nil || len(heads) == 0 {
			return err
		}
		next = c.choose(heads, now)
	}
	s := c.personOf(next, now)
	if s != c.midMessage && s.due.After(now) {
		select {
		case <-time.After(s.due.Sub(now)):
		case <-grown:
		case <-ctx.Done():
		}
		return nil
	}
	c.sends++
	*s, c.midMessage = person{sends: s.sends + 1, last: c.sends}, nil
	if next.Continues {
		c.midMessage = s
	}
	return c.deliver(ctx, next)
}

// choose picks among each person's oldest delivery. The rest of a half-sent message comes first. After that it goes by
// who is due soonest, then by who is still within their burst, and then by whose last send is longest ago.
func (c *chatSender) choose(heads []store.Delivery, now time.Time) store.Delivery {
	if i := slices.IndexFunc(heads, func(d store.Delivery) bool { return c.personOf(d, now) == c.midMessage }); i >= 0 {
		return heads[i]
	}
	c.midMessage = nil // /stop has dropped the rest
	rank := func(d store.Delivery) (wait time.Duration, last int) {
		s := c.personOf(d, now)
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

// personOf returns a delivery's person, and reserves the time of their next send if that is not done yet.
func (c *chatSender) personOf(d store.Delivery, now time.Time) *person {
	s := c.people[d.Person]
	if s == nil {
		s = &person{}
		c.people[d.Person] = s
	}
	if s.due.IsZero() {
		s.due = now.Add(c.lane.book(d, s.sends >= burst, now))
	}
	return s
}
