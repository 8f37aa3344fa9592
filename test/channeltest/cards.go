package channeltest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/shell"
)

func sampleCard() *channels.Card {
	return &channels.Card{
		RequestID: "k3v9x2",
		Title:     "Run this command?",
		Command:   "echo '" + hostile + "' |\n  tee `mktemp`",
		Fields:    []channels.Field{{Label: "Asked by", Value: hostile}, {Label: "Folder", Value: "/srv/my_app_"}},
		Buttons:   []channels.Choice{channels.Approve, channels.Deny, channels.ApproveHour},
	}
}

func cardLife(t *testing.T, b *Bot) {
	need(t, b.Adapter.Limits().CardCommand > 0)
	b.Start()
	approver, card := b.Platform.User(1), sampleCard()
	out := channels.Outgoing{To: channels.Address{Chat: approver}, Card: card}
	post, posted := b.Post(out)
	if dm := b.Platform.DM(approver); post.Chat != dm || posted.Chat != dm || post.Pings {
		t.Errorf("a card for %s was posted as %+v: %+v", dm, posted, post)
	}
	for _, want := range []string{card.Title, card.Command, "Asked by", "/srv/my_app_"} {
		if !strings.Contains(shown(post.Text), want) {
			t.Errorf("%q is missing from %q", want, post.Text)
		}
	}

	for _, choice := range card.Buttons {
		answer, err := b.Platform.Press(b.Ctx, post, approver, choice.Label())
		b.Must(err)
		got := Next(b, b.Presses)
		got.Sender.Name = ""
		want := channels.Press{RequestID: card.RequestID, Choice: choice, Sender: channels.Sender{ID: approver}, Chat: posted.Chat, Kind: channels.DM}
		if got != want || shown(answer) != PressAnswer {
			t.Errorf("got %+v, answered %q; want %+v", got, answer, want)
		}
	}

	card.Buttons, card.Status = nil, "✅ Approved by @someone"
	mark := b.Platform.Mark()
	b.Must(as[channels.Editor](t, b).Edit(b.Ctx, posted, out))
	settled := b.postAfter(mark)
	text := shown(settled.Text)
	if settled.ID != post.ID || len(settled.Buttons) != 0 || settled.Pings || !strings.Contains(text, card.Status) || !strings.Contains(text, card.Command) {
		t.Errorf("the settled card is %+v", settled)
	}
}

// fullRequest fills each part that a card can have with unit.
func fullRequest(unit string, command int) *approval.Request {
	long := strings.Repeat(unit, 700)
	person := approval.Person{Via: approval.ViaChat, ID: strings.Repeat("9", 50), Name: long}
	return &approval.Request{
		ID: "apr-1a2b3c4d", Kind: approval.Command, State: approval.Pending, Quorum: 5, Grantable: true,
		Source:    approval.Source{From: person, Channel: long, Question: long, ReadOthers: true},
		Action:    approval.Action{Script: strings.Repeat(unit, command/channels.Units(unit)), Reason: long, Description: long},
		Target:    approval.Target{Host: long, Mode: shell.Unconfined, Confinement: long, Hosts: []string{long}, Reach: []string{long}},
		Limits:    approval.Limits{Timeout: time.Hour, Detach: true},
		Task:      &approval.Task{For: time.Hour},
		Approvals: slices.Repeat([]approval.Person{person}, 4),
	}
}

func largestCard(t *testing.T, b *Bot) {
	limit := b.Adapter.Limits().CardCommand
	need(t, limit > 0)
	for _, unit := range []string{"x", "&", "🙂", "*", "`", "``x", "@ab "} {
		r := fullRequest(unit, limit)
		pending := approval.Card(r)
		for n := range channels.MaxNotified {
			pending.Notify = append(pending.Notify, channels.Mention{ID: b.Platform.User(n), Name: r.Source.From.Name})
		}
		r.State, r.Task.Until = approval.Finished, time.Now().Add(time.Hour)
		underWay := approval.Card(r)
		underWay.Log = channels.Cut(strings.Repeat(unit, 600), 600)

		for _, card := range []channels.Card{pending, underWay} {
			card.Link = "https://chat.example.com/" + strings.Repeat("1", 80)
			post, _ := b.Post(channels.Outgoing{To: channels.Address{Chat: b.Platform.User(0)}, Card: &card})
			if len(post.Buttons) != len(card.Buttons) || post.Pings && card.Notify == nil {
				t.Errorf("a card of %q has buttons %v, and pings: %t", unit, post.Buttons, post.Pings)
			}
			for _, f := range append(card.Fields, channels.Field{Label: "Command", Value: card.Command}, channels.Field{Label: "Id", Value: r.ID}) {
				if !strings.Contains(withoutSpace(shown(post.Text)), withoutSpace(f.Value)) {
					t.Errorf("a card of %q does not show all of %s", unit, f.Label)
				}
			}
		}
	}
}

func cardPings(t *testing.T, b *Bot) {
	as[channels.Linker](t, b)
	approver, other, card := b.Platform.User(1), b.Platform.User(2), sampleCard()
	card.Lead = []channels.Field{{Label: "Asked by", Value: "<@" + other + `> <a href="tg://user?id=` + other + `">x</a> @everyone`}}
	card.Notify, card.Dangerous = []channels.Mention{{ID: approver, Name: "@someone_else"}}, true
	post, _ := b.Post(channels.Outgoing{To: channels.Address{Chat: b.Platform.Group(0)}, Card: card})
	if !slices.Equal(post.Notified, []string{approver}) || strings.Contains(post.Text, "@someone_else") {
		t.Errorf("a card for %s notifies %v: %s", approver, post.Notified, post.Text)
	}
	for _, button := range post.Buttons {
		if button.Red != (button.Label == channels.Approve.Label()) {
			t.Errorf("a dangerous card has the button %+v", button)
		}
	}
}

func names(t *testing.T, b *Bot) {
	as[channels.Namer](t, b)
	m := b.greet()
	name := channels.Names(b.Ctx, b.Adapter, m.Sender.ID, "nobody", "role:1", "group:S0")
	if name(m.Sender.ID) != m.Sender.Name || name("nobody") != "nobody" || name("role:1") != "role:1" || name("group:S0") != "group:S0" {
		t.Errorf("got %q, %q, %q and %q", name(m.Sender.ID), name("nobody"), name("role:1"), name("group:S0"))
	}
	b.Platform.SetDown(true)
	if got := channels.Names(b.Ctx, b.Adapter, m.Sender.ID)(m.Sender.ID); got != m.Sender.Name {
		t.Errorf("the name was not kept: got %q", got)
	}
}
