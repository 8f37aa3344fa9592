package slack

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"gateway/channels"
	"gateway/channels/internal/catchup"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/slacksim"
)

func TestMessagesThatSlackGaveUpOnAreFetched(t *testing.T) {
	s, _, b := setUp(t)
	thread := s.ThreadUnder(s.Group(0), "disk is full")
	stop := b.Start()
	say := sim.Message{From: s.User(0), In: thread, Text: "why & how?", Quote: "df", File: &sim.File{Name: "a.txt", MIME: "text/plain"}}
	want := b.Hear(say)
	stop()

	id := s.Say(say)
	for i := range 2 * pageSize {
		s.Say(sim.Message{From: s.User(1), Text: fmt.Sprint(i)})
	}
	s.Expire()
	b.Start()
	got := b.Delivery()
	want.Sent = timeOf(catchup.Parse(id))
	want.ID, want.Key, want.Attachments[0].Ref = id, thread.Chat+":"+id, got.Attachments[0].Ref
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
	for i := range 2 * pageSize {
		if m := b.Delivery(); m.Text != fmt.Sprint(i) || m.Kind != channels.DM || m.Thread != "" {
			t.Fatalf("message %d is %+v", i, m)
		}
	}
}

func TestWhatWasNotWrittenToTheBotIsNotFetched(t *testing.T) {
	s, _, b := setUp(t)
	say := func(group int, text string) {
		s.Say(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(group)}, Text: text})
		s.Expire()
	}
	say(0, "before the first start")
	b.Start()()
	say(1, "before it was invited")
	s.Join(s.Group(1))
	say(1, "fresh")
	b.Start()
	if m := b.Delivery(); m.Text != "fresh" {
		t.Errorf("got %+v", m)
	}
}

func TestTheBookmarkSkipsNothing(t *testing.T) {
	for name, miss := range map[string]func(*slacksim.Server, *channeltest.Bot, sim.Message) (stop func()){
		"that the store refused": func(s *slacksim.Server, b *channeltest.Bot, m sim.Message) func() {
			stop := b.Start()
			b.Broken.Store(true)
			s.Say(m)
			channeltest.Next(b, b.Refusals)
			stop()
			s.Expire()
			b.Broken.Store(false)
			s.Break("conversations.history", "internal_error")
			return b.Start()
		},
		"while history was down": func(s *slacksim.Server, b *channeltest.Bot, m sim.Message) func() {
			b.Start()()
			s.Say(m)
			s.Expire()
			s.Break("conversations.history", "internal_error")
			return b.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, b := setUp(t)
			stop := miss(s, b, sim.Message{From: s.User(0), Text: "missed"})
			b.Hear(sim.Message{From: s.User(1), Text: "later"})
			stop()
			s.Break("conversations.history", "")
			b.Start()
			if m := b.Message(); m.Text != "missed" {
				t.Errorf("got %+v", m)
			}
		})
	}
}

func TestTheBookmarkMovesOnOnceTheGapIsRead(t *testing.T) {
	s, _, b := setUp(t)
	s.SayAt(time.Now().Add(-catchup.OldestKept-time.Minute), sim.Message{From: s.User(0), Text: "too old"})
	s.Say(sim.Message{From: s.User(0), Text: "missed"})
	s.Expire()
	b.Must(b.Remember(b.Ctx, catchup.Key, tsOf(momentAt(time.Now().Add(-10*catchup.OldestKept))))) // as 0.1.0 saved it
	stop := b.Start()
	if m := b.Delivery(); m.Text != "missed" {
		t.Errorf("got %+v", m)
	}
	stop()
	s.Say(sim.Message{From: s.User(0), Text: "missed next"})
	s.Expire()
	b.Start()
	if m := b.Delivery(); m.Text != "missed next" {
		t.Errorf("got %+v", m)
	}
}

// The inbox has no record of what it refused, such as a stranger's command, and would judge it anew.
func TestWhatWasHeardAfterAnUnreadGapIsNotFetched(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()()
	s.Say(sim.Message{From: s.User(1), Text: "missed"})
	s.Expire()
	s.Break("conversations.history", "internal_error")
	stop := b.Start()
	heard := s.Say(sim.Message{From: s.User(1), Text: "/run make clean"})
	b.Delivery()
	b.Must(s.AwaitAck(b.Ctx, heard))
	stop()
	s.Say(sim.Message{From: s.User(1), Text: "also missed"})
	s.Expire()
	s.Break("conversations.history", "")
	b.Start()
	if first, second := b.Delivery(), b.Delivery(); first.Text != "missed" || second.Text != "also missed" {
		t.Errorf("got %q, then %q", first.Text, second.Text)
	}
}
