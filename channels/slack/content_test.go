package slack

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/slacksim"
)

func TestAnAlertIsReadWhole(t *testing.T) {
	s, a, b := setUp(t)
	for layout, want := range map[string]string{
		`"text":"disk","blocks":[{"type":"markdown","text":"**disk** a<b"}]`:                                                               "**disk** a<b",
		`"blocks":[{"type":"context","elements":[{"type":"mrkdwn","text":"by <@` + s.User(1) + `>"},{"type":"plain_text","text":"db1"}]}]`: "by @Name of " + s.User(1) + " db1",
		`"blocks":[{"type":"section","fields":[{"type":"mrkdwn","text":"a &gt; b"}],
			"accessory":{"type":"button","text":{"type":"plain_text","text":"Open"},"url":"https://example.com","style":"primary"}}]`: "a > b\n[Button: Open (https://example.com)]",
		`"blocks":[{"type":"rich_text","elements":[{"type":"rich_text_list","style":"ordered","elements":[
			{"type":"rich_text_section","elements":[{"type":"text","text":"in "},{"type":"channel","channel_id":"` + s.Group(0) + `"}]}]}]}]`: "1. in #c00000000",
		`"blocks":[{"type":"of_next_year","title":"Down","body":{"type":"mrkdwn","text":"db1"},"rows":7}]`:                                               "Down\ndb1",
		`"attachments":[{"color":15,"ts":1.5,"title":"Down","title_link":"https://example.com","fields":[{"title":"Load","value":9}],"footer":"probe"}]`: "Down (https://example.com)\nLoad: 9\nprobe",
		`"blocks":[{"type":"data_table","caption":"Disks"}]`:                                                                                             "Disks",
		`"files":[{"name":"Plan","is_external":true,"url_private":"https://example.com/1"}]`:                                                             "[Linked file: Plan (https://example.com/1)]",
	} {
		var e event
		b.Must(decodeLeniently([]byte("{"+layout+"}"), &e))
		if got := (&reader{Adapter: a, ctx: b.Ctx}).quote(e.body).Text; got != want {
			t.Errorf("%s\ngives %q, want %q", layout, got, want)
		}
	}
}

func TestAMentionHasItsFileWhicheverEventComesFirst(t *testing.T) {
	s, _, b := setUp(t)
	s.Break("conversations.replies", "internal_error")
	b.Start()
	for range 8 { // the stand-in takes turns at the order
		s.Say(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Mention: true, File: &sim.File{Name: "a.txt"}})
		if first, second := b.Delivery(), b.Delivery(); len(first.Attachments) != 1 || len(second.Attachments) != 1 {
			t.Fatalf("got %+v and %+v", first, second)
		}
	}
}

func TestAMentionWithNoTwinHasItsFileFromHistory(t *testing.T) {
	s, _, b := setUp(t)
	id := s.Say(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Mention: true, File: &sim.File{Name: "a.txt"}})
	s.Expire()
	b.Start()
	s.Raise(fmt.Sprintf(`{"type":"app_mention","channel":%q,"user":%q,"ts":%q,"text":"<@UBOT>"}`, s.Group(0), s.User(0), id))
	if m := b.Message(); len(m.Attachments) != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestAFileFromAnotherOrganisationIsFetched(t *testing.T) {
	s, a, b := setUp(t)
	s.SetAccount(s.User(0), slacksim.Account{Team: "TOTHER"})
	b.Start()
	say := sim.Message{From: s.User(0), File: &sim.File{Name: "a.txt", Data: []byte("x")}}
	known := b.Hear(say)
	s.Break("files.info", "internal_error")
	late := b.Hear(say)
	s.Break("files.info", "")
	if known.Attachments[0].Name != "a.txt" {
		t.Errorf("got %+v", known)
	}
	for _, file := range slices.Concat(known.Attachments, late.Attachments[:1]) {
		body, err := a.Download(b.Ctx, file)
		b.Must(err)
		b.Must(body.Close())
	}
}

func TestSlacksOwnNoticesAreFromNoPerson(t *testing.T) {
	for _, user := range []string{"USLACK", "USLACKBOT"} {
		if (event{Type: "message", Channel: "D1", User: user, TS: "1.1"}).fromPerson(slacksim.Bot) {
			t.Errorf("%s is taken for a person", user)
		}
	}
}

func TestAGapIsReadWhenTheSocketComesBackAtOnce(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "before"})
	s.SayUnheard(sim.Message{From: s.User(0), Text: "while it slept"})
	s.Recycle()
	if m := b.Message(); m.Text != "while it slept" || len(b.Failures) > 0 {
		t.Errorf("got %+v after %d failures", m, len(b.Failures))
	}
}

func TestAMessageOutlastsAStoreThatRefusesForLongerThanSlackRetries(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	b.Hear(sim.Message{From: s.User(0), Text: "before"})
	b.Broken.Store(true)
	s.Say(sim.Message{From: s.User(0), Text: "keep me"})
	channeltest.Next(b, b.Refusals)
	s.Expire()
	b.Broken.Store(false)
	if m := b.Message(); m.Text != "keep me" {
		t.Errorf("got %+v", m)
	}
}

func TestManyLookUpsStayWithinSlacksLimits(t *testing.T) {
	s, a, b := setUp(t)
	s.EnforceRateLimits()
	var groups []string
	for n := range 8 {
		s.SetUserGroup(fmt.Sprint("S", n), s.User(0))
		groups = append(groups, fmt.Sprint("group:S", n))
	}
	ask := func() {
		if in, err := a.Memberships(b.Ctx, s.User(0), groups); len(in) != len(groups) {
			t.Errorf("got %v, %v", in, err)
		}
	}
	var askers sync.WaitGroup
	for range 30 {
		askers.Go(ask)
	}
	askers.Wait()
	if n := s.Throttled(); n > 0 {
		t.Errorf("%d calls were throttled", n)
	}
}

func FuzzBody(f *testing.F) {
	f.Add(`{"text":"a","blocks":[{"type":"table","rows":[[{"type":"raw_text","text":"b"},null]]}],"attachments":[{"fields":[{"value":1}]}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var b body
		if decodeLeniently([]byte(data), &b) != nil {
			return
		}
		var m channels.Message
		r := &reader{Adapter: &Adapter{log: zap.NewNop()}, lookups: maxLookups}
		if r.fill(&m, b); len(m.Quotes) > len(b.Attachments) {
			t.Errorf("got %+v", m)
		}
	})
}
