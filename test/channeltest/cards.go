package channeltest

import (
	"strings"
	"testing"

	"gateway/channels"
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

func largestCard(t *testing.T, b *Bot) {
	limit := b.Adapter.Limits().CardCommand
	need(t, limit > 0)
	for _, unit := range []string{"x", "&", "🙂"} {
		card := sampleCard()
		card.Command, card.Fields = strings.Repeat(unit, limit/channels.Units(unit)), nil
		card.Status = "1 of 2 approvals"
		for range 10 {
			card.Fields = append(card.Fields, channels.Field{Label: "Confinement", Value: strings.Repeat("<", 200)})
		}
		post, _ := b.Post(channels.Outgoing{To: channels.Address{Chat: b.Platform.User(0)}, Card: card})
		if len(post.Buttons) != len(card.Buttons) || !strings.Contains(withoutSpace(post.Text), card.Command) {
			t.Errorf("a command of %q shows %d bytes and buttons %v", unit, len(post.Text), post.Buttons)
		}
	}
}
