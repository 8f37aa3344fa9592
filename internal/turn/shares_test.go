package turn

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"gateway/config"
	"gateway/internal/store"
)

// site has agents a and b on one provider and c on another, and two channels.
var site = &config.Config{
	Agents: []*config.Agent{
		{Key: "a", Models: []config.Model{{BaseURL: "one"}}},
		{Key: "b", Models: []config.Model{{BaseURL: "one"}}},
		{Key: "c", Models: []config.Model{{BaseURL: "two"}}},
	},
	Channels: []*config.Channel{{Name: "x"}, {Name: "y"}},
}

var plainSite = &config.Config{Agents: site.Agents[:1], Channels: []*config.Channel{{Name: "x"}, {Name: config.Console}}}

func question(channel, sender, agent string) store.Demand {
	return store.Demand{Channel: channel, Sender: sender, Agent: agent, NeedsModel: true}
}

func TestAFloodGetsItsShareAndLeavesTheRest(t *testing.T) {
	crowd := func(i int) string { return fmt.Sprint("person", i) }
	command := store.Demand{Channel: "x", Sender: "al", Agent: "a"}
	for name, tt := range map[string]struct {
		cfg       *config.Config
		flood     func(i int) store.Demand
		gets      int
		bystander store.Demand
	}{
		"a person":           {site, func(int) store.Demand { return question("x", "al", "a") }, 120, question("x", "bo", "a")},
		"their own commands": {site, func(int) store.Demand { return question("x", "al", "a") }, 120, command},
		"of commands":        {site, func(int) store.Demand { return command }, 128, question("x", "al", "a")},
		"an agent": {
			site, func(i int) store.Demand { return question("xy"[i%2:][:1], crowd(i), "c") }, 180, question("x", "bo", "a"),
		},
		"a provider": {
			site, func(i int) store.Demand { return question("xy"[i%2:][:1], crowd(i), "ab"[i%2:][:1]) }, 180, question("x", "bo", "c"),
		},
		"a channel": {
			site, func(i int) store.Demand { return question("x", crowd(i), "ac"[i%2:][:1]) }, 180, question("y", "bo", "a"),
		},
		"with no rivals": {plainSite, func(i int) store.Demand { return question("x", crowd(i), "a") }, 240, command},
	} {
		s, got := newShares(256, func() *config.Config { return tt.cfg }), 0
		for i := range 800 {
			if _, ok := s.take(tt.flood(i)); ok {
				got++
			}
		}
		if _, ok := s.take(tt.bystander); got != tt.gets || !ok {
			t.Errorf("%s: the flood got %d workers, want %d; the bystander got one: %v", name, got, tt.gets, ok)
		}
	}
}

func TestWorkersAreNeverOverdrawnOrLostAndAnIdleCrewTakesAnything(t *testing.T) {
	demands := rapid.Custom(func(t *rapid.T) store.Demand {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "name") }
		d := question(pick("x", "y"), pick("al", "bo", "cy"), pick("a", "b", "c"))
		d.NeedsModel = rapid.Bool().Draw(t, "needs a model")
		return d
	})
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 20).Draw(t, "workers")
		s := newShares(size, func() *config.Config { return site })
		var seats []seat
		for _, d := range rapid.SliceOf(demands).Draw(t, "demands") {
			switch move := rapid.IntRange(0, 3).Draw(t, "move"); {
			case move == 0 && len(seats) > 0:
				s.giveBack(seats[0])
				seats = seats[1:]
			case move == 1 && len(seats) > 0:
				s.trade(&seats[0], d)
			default:
				if taken, ok := s.take(d); ok {
					seats = append(seats, taken)
				} else if len(seats) == 0 {
					t.Fatalf("%+v is refused with nothing running", d)
				}
			}
			thinking := 0
			for _, taken := range seats {
				if taken[0].needsModel {
					thinking++
				}
			}
			if s.free != size-len(seats) || s.free < 0 || size > 1 && thinking == size {
				t.Fatalf("%d of %d are taken, %d for a model, and %d are free", len(seats), size, thinking, s.free)
			}
		}
		for _, taken := range seats {
			s.giveBack(taken)
		}
		if len(s.held) > 0 {
			t.Fatalf("still held: %v", s.held)
		}
	})
}
