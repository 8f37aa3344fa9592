package discord

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gateway/channels"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
)

func pauseOf(err error) time.Duration {
	if failure, ok := errors.AsType[*channels.Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}

func TestResumeBringsWhatWasMissed(t *testing.T) {
	for name, interrupt := range map[string]func(*discordsim.Server){
		"asked to reconnect": (*discordsim.Server).AskToReconnect,
		"socket closed":      func(s *discordsim.Server) { s.Drop(4000) },
	} {
		t.Run(name, func(t *testing.T) {
			s, _, b := setUp(t)
			b.Start()
			interrupt(s)
			b.Hear(sim.Message{From: s.User(0), Text: "meanwhile"})
			if got := s.Counts(); got != (discordsim.Counts{Identifies: 1, Resumes: 1}) || len(b.Failures) > 0 {
				t.Errorf("%+v, and %d failures", got, len(b.Failures))
			}
		})
	}
}

func TestFailingResumesGiveWayToANewSession(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "before"})
	s.Behave(discordsim.Behaviour{CloseOnResume: true})
	s.Drop(4000)
	b.Hear(sim.Message{From: s.User(0), Text: "meanwhile"})
	if got := s.Counts(); got != (discordsim.Counts{Identifies: 2, Resumes: maxResumes}) {
		t.Errorf("got %+v", got)
	}
	var last time.Duration
	for range maxResumes {
		pause := pauseOf(channeltest.Next(b, b.Failures))
		if pause <= last {
			t.Errorf("a pause of %v follows one of %v", pause, last)
		}
		last = pause
	}
}

func TestAnEndedSessionIsFilledFromHistory(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "before"})
	s.Drop(4009)
	if m := b.Hear(sim.Message{From: s.User(0), Text: "meanwhile"}); m.Text != "meanwhile" {
		t.Errorf("got %+v", m)
	}
}

func TestAStuckOpenIsAbandoned(t *testing.T) {
	for name, jam := range map[string]func(*discordsim.Server){
		"no hello":              (*discordsim.Server).HangNextPoll,
		"reconnect during open": func(s *discordsim.Server) { s.Behave(discordsim.Behaviour{ReconnectOnOpen: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			s, a, b := setUp(t)
			jam(s)
			a.socket.openWithin = time.Second
			if err := a.Run(b.Ctx, b); b.Ctx.Err() != nil || channels.IsFinal(err) {
				t.Fatalf("got %v", err)
			}
			s.Behave(discordsim.Behaviour{})
			a.socket.openWithin = openWithin
			b.Start()
			b.Hear(sim.Message{From: s.User(0), Text: "hi"})
		})
	}
}

func TestRefusedIdentifiesDoNotRunAway(t *testing.T) {
	s, a, b := setUp(t)
	s.Behave(discordsim.Behaviour{RefuseIdentify: true})
	err := a.Run(b.Ctx, b)
	saved, _ := b.Recall(b.Ctx, quotaKey)
	full, _ := time.Parse(time.RFC3339, saved)
	paid := int(time.Until(full).Round(identifyEvery) / identifyEvery)
	if made := s.Counts().Identifies; pauseOf(err) == 0 || made < 2 || made > paid {
		t.Errorf("%d identifies, %d paid for, then %v", made, paid, err)
	}
}

func TestACrashLoopStaysWithinTheDailyIdentifies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, made := &channeltest.Bot{}, 0
		for end := time.Now().Add(24 * time.Hour); time.Now().Before(end); time.Sleep(time.Second) {
			if err := (&quota{store: store}).spend(t.Context(), 1); err != nil {
				time.Sleep(pauseOf(err))
			} else {
				made++
			}
		}
		if made < 700 || made > 800 {
			t.Errorf("%d identifies in a day", made)
		}
	})
}

func TestASpentBudgetStopsTheIdentify(t *testing.T) {
	s, a, b := setUp(t)
	b.Must((&quota{store: b}).spend(b.Ctx, identifyBurst))
	if err := a.Run(b.Ctx, b); pauseOf(err) < time.Minute || channels.IsFinal(err) || s.Counts().Identifies > 0 {
		t.Errorf("got %v after %+v", err, s.Counts())
	}
}

func TestWorksWithoutTheContentIntent(t *testing.T) {
	for name, hidden := range map[string]bool{"known beforehand": false, "found by refusal": true} {
		t.Run(name, func(t *testing.T) {
			s, _, b := setUp(t)
			s.Behave(discordsim.Behaviour{NoContentIntent: true, HideFlags: hidden})
			b.Start()
			group := channels.Address{Chat: s.Group(0)}
			s.Say(sim.Message{From: s.User(0), In: group, Text: "chatter"})
			if m := b.Hear(sim.Message{From: s.User(0), In: group, Text: "hi", Mention: true}); m.Text != "hi" || (len(b.Failures) > 0) != hidden {
				t.Errorf("got %+v after %d failures", m, len(b.Failures))
			}
		})
	}
}
