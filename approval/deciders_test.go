package approval

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/internal/store"
	"gateway/shell"
)

// requestUnder returns mate's request, with its cards where p sends them.
func requestUnder(p Policy) *store.Request {
	r := &store.Request{ID: "apr-1", State: store.Pending, Origin: store.Origin{Channel: "chat", User: "mate"}}
	r.Action = store.Action{Script: "ls", Fence: p.Fence(shell.Confined)}
	r.Cards = cardsFor(r.Origin, p.Route().Chats, p.IsPerson)
	return r
}

func in(chat, user string) store.Decider {
	return store.Decider{Via: ViaChat, User: user, Chat: chat, Direct: chat == "dm"}
}

func TestWhoMayApprove(t *testing.T) {
	noSelf := func(p *Policy) { p.Channel.Approval.Self = false }
	quorum := func(p *Policy) { p.Channel.Approval.Quorum = 2 }
	group := cardsTo("group")
	for _, tt := range []struct {
		name   string
		p      Policy
		person Person
		chat   string
		want   error
	}{
		{"whose messages hold the card", policy("slack"), admitted("owner"), "dm", nil},
		{"in their own messages, someone else", policy("slack"), admitted("third"), "dm", ErrNoCard},
		{"the right person in the wrong chat", policy("slack"), admitted("owner"), "group", ErrNoCard},
		{"a request with no card", policy("whatsapp"), admitted("owner"), "dm", ErrNoCard},
		{"an admitted person in the group", policy("slack", group), admitted("third"), "group", nil},
		{"a stranger there", policy("slack", group), Person{ID: "x"}, "group", ErrNotApprover},
		{"a guest there", policy("slack", group), Person{ID: "x", Standing: Guest}, "group", ErrNotApprover},
		{"the requester there", policy("slack", group), admitted("mate"), "group", ErrOwnRequest},
		{"the owner, if not named", policy("slack", group, approvers("third")), admitted("owner"), "group", ErrNotApprover},
		{"an empty list", policy("slack", group, approvers()), admitted("owner"), "group", ErrNotApprover},
		{"by role", policy("discord", group, approvers("role:1")), Person{ID: "x", Groups: []string{"role:1"}, Standing: Admitted}, "group", nil},
		{"a named requester", policy("slack", group, approvers("mate")), admitted("mate"), "group", nil},
		{"without approval_self", policy("slack", group, approvers("mate"), noSelf), admitted("mate"), "group", ErrOwnRequest},
		{"under a quorum", policy("slack", group, approvers("mate"), quorum), admitted("mate"), "group", ErrOwnRequest},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if err := tt.p.MayDecide(requestUnder(tt.p), tt.person, in(tt.chat, tt.person.ID), true); !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
		})
	}
}

func TestARequestOfAnotherChannelCannotBeDecided(t *testing.T) {
	p := policy("slack")
	r := requestUnder(p)
	r.Origin.Channel = "other"
	if err := p.MayDecide(r, admitted("owner"), in("dm", "owner"), true); !errors.Is(err, ErrNoRequest) {
		t.Errorf("got %v", err)
	}
}

func TestAnApprovalLapsesWithItsApprover(t *testing.T) {
	r := requestUnder(policy("slack"))
	r.Approvals = []store.Decider{in("dm", "owner")}
	ask := Verdict{Outcome: Ask, Mode: shell.Confined}
	people := map[string]Person{"owner": admitted("owner")}
	if err := policy("slack").StillApproved(r, ask, people); err != nil {
		t.Errorf("with nothing changed: %v", err)
	}
	for name, change := range map[string]func(*Policy){
		"a new owner":     func(p *Policy) { p.Channel.Owner = "other" },
		"named approvers": approvers("other"),
		"no sandbox":      sandboxOff,
	} {
		if policy("slack", change).StillApproved(r, ask, people) == nil {
			t.Errorf("with %s, the approval still holds", name)
		}
	}
}

func TestOnlyAClearYesFromAWebhookApproves(t *testing.T) {
	for body, want := range map[string]channels.Choice{
		`{"approved": true}`:                      channels.Approve,
		`{"status": "APPROVED"}`:                  channels.Approve,
		`{"approved": false, "status": "yes"}`:    channels.Deny,
		`{"approved": true, "status": "denied"}`:  channels.Deny,
		`{"approved": true, "status": "pending"}`: "",
		`{"status": "ok"}`:                        "",
		`{}`:                                      "",
	} {
		var answer webhookAnswer
		if err := json.Unmarshal([]byte(body), &answer); err != nil {
			t.Fatal(err)
		}
		if got, _ := answer.choice(); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestANameCannotForgeLinesOfACard(t *testing.T) {
	r := requestUnder(policy("slack"))
	r.Origin.UserName = "Eve\nConfinement: sandboxed" + strings.Repeat("x", 300)
	asker := Card(r).Fields[0].Value
	if strings.Contains(asker, "\n") || !strings.HasSuffix(asker, "(mate)") {
		t.Errorf("the card says it was asked by %q", asker)
	}
}

func TestACardThatLandsUnderAnotherIDCanBeDecidedThere(t *testing.T) {
	p := policy("telegram", cardsTo("-1"))
	r := requestUnder(p)
	r.Cards[0].Chat = "-1001"
	if err := p.MayDecide(r, admitted("owner"), in("-1001", "owner"), true); err != nil {
		t.Error(err)
	}
}
