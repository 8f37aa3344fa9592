package discord

import (
	"encoding/json"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
)

func TestADirectChatIsOpenedOnlyOnce(t *testing.T) {
	s, _, b := setUp(t)
	b.People = []string{s.User(0)}
	awayFor(b, time.Hour)
	for _, text := range []string{"first", "second"} {
		s.Say(sim.Message{From: s.User(0), Text: text})
		b.Adapter = New(s.Connection(), zap.NewNop())
		stop := b.Start()
		if m := b.Message(); m.Text != text {
			t.Fatalf("got %+v", m)
		}
		b.Post(channels.Outgoing{To: channels.Address{Chat: s.DM(s.User(0))}, Text: &channels.Part{Markup: "hi"}})
		stop()
	}
	if n := s.OpenedDMs(); n != 1 {
		t.Errorf("it was opened %d times", n)
	}
}

func TestOpeningChatsTooFastIsWorthAnotherTry(t *testing.T) {
	s, a, b := setUp(t)
	s.Behave(discordsim.Behaviour{OpeningTooFast: true})
	_, err := a.Send(b.Ctx, channels.Outgoing{To: channels.Address{Chat: s.User(0)}, Text: &channels.Part{Markup: "hi"}})
	if channels.IsFinal(err) || channels.RetryAfter(err) == 0 {
		t.Errorf("got %v", err)
	}
}

func TestAnAnnouncedLimitIsKept(t *testing.T) {
	const route = "POST /channels/{chat}/typing"
	s, a, b := setUp(t)
	s.Limit(route, 2, 100*time.Millisecond)
	for range 7 {
		b.Must(a.Typing(b.Ctx, channels.Address{Chat: s.Group(0)}))
	}
	s.Limit(route, 1, time.Hour)
	b.Must(a.Typing(b.Ctx, channels.Address{Chat: s.Group(1)}))
	b.Must(a.Typing(b.Ctx, channels.Address{Chat: s.Group(2)})) // each chat is counted apart
	if err := a.Typing(b.Ctx, channels.Address{Chat: s.Group(1)}); channels.RetryAfter(err) < time.Minute || s.Overruns(route) > 0 {
		t.Errorf("got %v after %d overruns", err, s.Overruns(route))
	}
}

func TestAnAlertIsReadWhole(t *testing.T) {
	_, a, b := setUp(t)
	a.learnGuild(guild{ID: "1", Roles: []role{{ID: "2", Name: "on-call"}}, Channels: []chat{{ID: "3", Name: "ops"}}})
	var m message
	b.Must(json.Unmarshal([]byte(`{"content":"<@&2> in <#3> <a:fire:4> <t:0:R> <@5>","flags":"odd",
		"components":[{"type":17,"components":[{"type":9,"components":[{"type":10,"content":"db1"}],"accessory":{"type":2,"label":"Open","url":"https://example.com"}},
			{"type":13,"file":{"url":"https://example.com/a/log.txt?ex=1","attachment_id":"6"}}]}],
		"sticker_items":[{"name":"Wave"}],"poll":{"question":{"text":"Restart?"},"answers":[{"poll_media":{"text":"yes"}}]},
		"embeds":[{"title":"Down","url":"https://example.com/1","color":"red","fields":[{"name":"Load","value":"9"}],"footer":{"text":"probe"}}]}`), &m))
	const want = "@on-call in #ops :fire: 1970-01-01 00:00:00 UTC <@5>\ndb1\n[Button: Open (https://example.com)]\n[Sticker: Wave]\n" +
		"[Poll: Restart?]\n- yes\nDown (https://example.com/1)\nLoad: 9\nprobe"
	if q := (reader{a, "1"}).quote(&m); q.Text != want || len(q.Attachments) != 1 || q.Attachments[0].Name != "log.txt" {
		t.Errorf("got %+v", q)
	}
}
