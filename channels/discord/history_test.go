package discord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
)

// dying loses what is saved once its run is ending, as kill -9 would.
type dying struct {
	*channeltest.Bot
	life  context.Context
	saves chan string
}

func (d dying) Remember(ctx context.Context, key, value string) error {
	if d.life.Err() != nil {
		return d.life.Err()
	}
	defer func() { d.saves <- key }()
	return d.Bot.Remember(ctx, key, value)
}

func TestMessagesMissedAfterAKillArriveInOrder(t *testing.T) {
	s, a, b := setUp(t)
	life, kill := context.WithCancel(b.Ctx)
	d, ended := dying{b, life, make(chan string, 100)}, make(chan error)
	go func() { ended <- a.Run(life, d) }()
	_, err := s.AwaitConnected(b.Ctx, 1)
	b.Must(err)
	say := sim.Message{From: s.User(0), In: s.Thread(s.Group(0)), Text: "before"}
	for range 50 {
		b.Hear(say)
	}
	for channeltest.Next(b, d.saves) != catchup.Key {
		continue
	}
	kill()
	if err := <-ended; !errors.Is(err, context.Canceled) || len(d.saves) > 10 {
		t.Errorf("%d saves for 50 messages, then %v", len(d.saves), err)
	}

	for i := range 250 {
		say.Text = fmt.Sprint(i)
		s.Say(say)
	}
	b.Adapter = New(s.Connection(), zap.NewNop())
	b.Start()
	say.Text = "250"
	s.Say(say)
	for i := range 251 {
		if m := b.Message(); m.Text != fmt.Sprint(i) || m.Parent != s.Group(0) || m.Kind != channels.Channel {
			t.Fatalf("message %d is %+v", i, m)
		}
	}
}

func TestCatchingUpIsBoundedAndKeepsTheNewest(t *testing.T) {
	s, a, b := setUp(t)
	var last string
	for range 2 * maxPages * pageSize {
		last = s.Say(sim.Message{From: s.User(0), Text: "x"})
	}
	missed, err := a.history(b.Ctx, s.DM(s.User(0)), 1)
	if err != nil || len(missed) != maxPages*pageSize || missed[len(missed)-1].ID != last {
		t.Errorf("got %d messages, %v", len(missed), err)
	}
}

func TestAGapOutlivesAFailureToReadHistory(t *testing.T) {
	s, _, b := setUp(t)
	stop := b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "before"})
	stop()
	s.Say(sim.Message{From: s.User(0), Text: "missed"})
	s.Behave(discordsim.Behaviour{FailHistory: true})
	stop = b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "live"})
	stop()
	s.Behave(discordsim.Behaviour{})
	b.Start()
	if m := b.Message(); m.Text != "missed" {
		t.Errorf("got %+v", m)
	}
}

// awayFor leaves the store as 0.1.0 would have, had it last run that long ago.
func awayFor(b *channeltest.Bot, d time.Duration) {
	b.Must(b.Remember(b.Ctx, cursorsKey, fmt.Sprintf(`{%q:%d}`, restKey, ordinalAt(time.Now().Add(-d)))))
}

func TestFirstMessagesOutliveAKillBeforeAnythingIsSaved(t *testing.T) {
	s, a, b := setUp(t)
	b.People = []string{"role:7", "404", s.User(0)}
	life, kill := context.WithCancel(b.Ctx)
	ended := make(chan error)
	go func() { ended <- a.Run(life, dying{b, life, make(chan string, 100)}) }()
	_, err := s.AwaitConnected(b.Ctx, 1)
	b.Must(err)
	kill()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	s.Behave(discordsim.Behaviour{Clock: time.Second}) // later than the start, however fast the test
	s.Say(sim.Message{From: s.User(0), Text: "dm"})
	s.Say(sim.Message{From: s.User(1), In: channels.Address{Chat: s.Group(0)}, Text: "group"})
	s.Say(sim.Message{From: s.User(1), In: s.Thread(s.Group(1)), Text: "thread"})
	b.Adapter = New(s.Connection(), zap.NewNop())
	b.Start()
	got := []string{b.Message().Text, b.Message().Text, b.Message().Text}
	if slices.Sort(got); !slices.Equal(got, []string{"dm", "group", "thread"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatWasNotWrittenToTheBotIsNotFetched(t *testing.T) {
	for name, tt := range map[string]struct{ away, joined, written time.Duration }{
		"before the first start": {0, 100 * time.Hour, time.Minute},
		"before it went away":    {time.Hour, 100 * time.Hour, 2 * time.Hour},
		"before it joined":       {3 * time.Hour, time.Hour, 2 * time.Hour},
		"too long ago":           {50 * time.Hour, 100 * time.Hour, catchup.OldestKept + time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, b := setUp(t)
			if tt.away > 0 {
				awayFor(b, tt.away)
			}
			say := sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "stale"}
			s.Behave(discordsim.Behaviour{Clock: -tt.written})
			s.Say(say)
			s.Behave(discordsim.Behaviour{Clock: time.Minute, Joined: time.Now().Add(-tt.joined)})
			say.Text = "fresh"
			s.Say(say)
			b.Start()
			if m := b.Message(); m.Text != "fresh" {
				t.Errorf("got %+v", m)
			}
		})
	}
}

func TestAnUnfinishedSearchSkipsNothing(t *testing.T) {
	s, _, b := setUp(t)
	b.People = []string{s.User(0), s.User(1)}
	awayFor(b, 2*time.Hour)
	s.Behave(discordsim.Behaviour{Clock: -time.Hour})
	s.Say(sim.Message{From: s.User(0), Text: "missed"})
	s.Say(sim.Message{From: s.User(1), Text: "also missed"})
	s.Behave(discordsim.Behaviour{FailOpenDM: true})
	stop := b.Start()
	s.Say(sim.Message{From: s.User(0), Text: "live"})
	if first, second := b.Delivery(), b.Delivery(); first.Text != "missed" || second.Text != "live" {
		t.Errorf("got %q, then %q", first.Text, second.Text)
	}
	stop()
	if len(b.Batches) > 0 {
		t.Errorf("%+v came twice", <-b.Batches)
	}
	s.Behave(discordsim.Behaviour{})
	b.Start()
	if m := b.Message(); m.Text != "also missed" {
		t.Errorf("got %+v", m)
	}
}

func TestAMessageDuringTheSearchFetchesNothingFromBeforeTheBotJoined(t *testing.T) {
	s, _, b := setUp(t)
	b.People = []string{s.User(0)}
	awayFor(b, 3*time.Hour)
	say := sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "stale"}
	s.Behave(discordsim.Behaviour{Clock: -2 * time.Hour})
	s.Say(say)
	s.Behave(discordsim.Behaviour{Joined: time.Now().Add(-time.Hour), FailOpenDM: true})
	b.Start()
	say.Text = "fresh"
	if m := b.Hear(say); m.Text != "fresh" {
		t.Errorf("got %+v", m)
	}
}

func TestNothingIsFetchedFromBeforeTheBotWasLetIntoAChannel(t *testing.T) {
	s, _, b := setUp(t)
	awayFor(b, time.Hour)
	stop := b.Start()
	say := sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "stale"}
	s.LetIn(say)
	b.Hear(sim.Message{From: s.User(1), Text: "so the change has arrived"})
	stop()
	say.Text = "fresh"
	s.Say(say)
	b.Start()
	if m := b.Message(); m.Text != "fresh" {
		t.Errorf("got %+v", m)
	}
}
