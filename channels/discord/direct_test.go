package discord

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels/internal/catchup"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
)

func TestSomeoneWhoHasWrittenWaitsForNoChatToBeOpened(t *testing.T) {
	s, _, b := setUp(t)
	silent, writer := s.User(0), s.User(1)
	b.People = []string{silent, writer}
	s.Behave(discordsim.Behaviour{FailOpenDM: true})
	stop := b.Start()
	b.Hear(sim.Message{From: writer, Text: "before"})
	stop()
	b.Must(b.Remember(b.Ctx, catchup.Key, "")) // so that only a search finds the chat
	awayFor(b, time.Hour)

	s.Say(sim.Message{From: writer, Text: "missed"})
	b.Adapter = New(s.Connection(), zap.NewNop())
	b.Start()
	if m := b.Message(); m.Text != "missed" {
		t.Errorf("got %+v", m)
	}
}

func TestOnlyTheDirectChatsOfAdmittedPeopleAreSaved(t *testing.T) {
	s, a, b := setUp(t)
	admitted, stranger := s.User(0), s.User(1)
	b.People = []string{admitted}
	s.Behave(discordsim.Behaviour{FailOpenDM: true})
	stop := b.Start()
	b.Hear(sim.Message{From: admitted, Text: "hello"})
	b.Hear(sim.Message{From: stranger, Text: "hello"})
	stop()
	for person, want := range map[string]string{admitted: s.DM(admitted), stranger: ""} {
		if got, _ := b.Recall(b.Ctx, (&listener{Adapter: a}).directChatKey(person)); got != want {
			t.Errorf("the chat of %s is saved as %q, want %q", person, got, want)
		}
	}
}
