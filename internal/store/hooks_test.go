package store

import (
	"testing"
	"time"

	"gateway/channels"
)

// addEvent stores an event with work, whose post is out.
func (f *fixture) addEvent(at time.Time) (post HookPost) {
	must(f.t, f.Write(f.ctx, func(tx *Tx) error {
		post = HookPost{Hook: "in", Name: "group", Heard: at}
		if err := tx.SaveHookPost(&post); err != nil {
			return err
		}
		if err := tx.HookPostSent(post.ID, channels.Posted{Chat: "c", ID: "1"}, channels.Address{}); err != nil {
			return err
		}
		return tx.AddHookEvent(HookEvent{Hook: "in", Post: post.ID, Received: at, Work: "{}"})
	}))
	return post
}

func (f *fixture) spend(at time.Time, tokens int) Usage {
	u := Usage{Day: Day(at), Agent: "a", Channel: "c", Person: "p", Input: tokens}
	must(f.t, f.Write(f.ctx, func(tx *Tx) error { return tx.AddUsage(u) }))
	return u
}

func TestRestoreHaltsEventsAndRefillsNoBudget(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		now := time.Now()
		post := f.addEvent(now)
		f.spend(now, 100)
		backup := f.backUp()
		u := f.spend(now, 50)
		got(f.restore(backup))
		same(t, "the event's halt", got(f.StartableHookEvents())[0].Halt, Restored)
		same(t, "the group's post", got(f.NamedHookPost("in", "group")).ID, post.ID)
		same(t, "today's tokens", got(f.Spent(u)), Spent{150, 150})
	})
}

func TestPruningSparesWorkThatWaitsAndTodaysUsage(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
		done, waiting := f.addEvent(now.Add(-2*time.Hour)), f.addEvent(now.Add(-2*time.Hour))
		first := got(f.StartableHookEvents())[0]
		must(t, f.Write(f.ctx, func(tx *Tx) error { return tx.StartHookEvent(first.ID) }))
		f.spend(now.AddDate(0, 0, -1), 5)
		today := f.spend(now, 7)
		must(t, f.Prune(f.ctx, now, time.Second))

		_, err := f.HookPost(done.ID)
		fails(t, err, ErrNotFound)
		same(t, "the waiting event's post", got(f.StartableHookEvents())[0].Post, waiting.ID)
		same(t, "events", got(f.CountHookEvents("in", time.Time{})), 1)
		same(t, "usage", got(f.UsageSince("")), []Usage{today})
	})
}
