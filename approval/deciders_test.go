package approval

import (
	"errors"
	"strings"
	"testing"

	"gateway/shell"
)

// requestUnder returns mate's request, with its cards where p sends them.
func requestUnder(p Policy) *Request {
	r := &Request{ID: "apr-1", Kind: Command, Source: Source{Channel: "chat", From: admitted("mate")}}
	r.Action.Script, r.Target.Fence = "ls", p.Fence(shell.Confined)
	p.Open(r, Verdict{Outcome: Ask}, now)
	return r
}

// in returns a person as they speak in a chat.
func in(chat string, p Person) Person {
	p.Via, p.Chat, p.Direct = ViaChat, chat, chat == "dm"
	return p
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
			if err := tt.p.MayDecide(requestUnder(tt.p), in(tt.chat, tt.person), true); !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
		})
	}
}

func TestARequestOfAnotherChannelCannotBeDecided(t *testing.T) {
	p := policy("slack")
	r := requestUnder(p)
	r.Source.Channel = "other"
	if err := p.MayDecide(r, in("dm", admitted("owner")), true); !errors.Is(err, ErrNoRequest) {
		t.Errorf("got %v", err)
	}
}

func TestAnApprovalLapsesWithItsApprover(t *testing.T) {
	r := requestUnder(policy("slack"))
	r.Approvals = []Person{in("dm", admitted("owner"))}
	ask := Verdict{Outcome: Ask, Mode: shell.Confined}
	people := r.Approvals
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

func TestAnApprovalOutlastsAHostGainingTheSandboxButNotLosingIt(t *testing.T) {
	without, with := policy("slack", oldKernel), policy("slack")
	holds := func(then, today Policy) bool {
		t.Helper()
		v := today.Judge(direct("mate"), command("make"), nil, now)
		return today.StillApproved(asked(t, then, command("make")), v, []Person{in("dm", admitted("owner"))}) == nil
	}
	if !holds(without, with) {
		t.Error("a command that was approved to run unconfined may not run confined")
	}
	if holds(with, without) {
		t.Error("a command that was approved to run confined may run unconfined")
	}
	if holds(without, policy("slack", sandboxOff)) {
		t.Error("the approval has outlasted a change of the sandbox's settings")
	}
}

func TestANameAQuestionOrAReasonCannotForgeLinesOfACard(t *testing.T) {
	r := requestUnder(policy("slack"))
	r.Source.From.Name = "Eve\nConfinement: sandboxed" + strings.Repeat("x", 300)
	r.Source.Question, r.Action.Reason = "fix”\nRuns on: a sandbox “"+strings.Repeat("x", 300), "safe”\r\n✅ Approved by \u202eowner"
	card := Card(r)
	for _, f := range card.Lead {
		if strings.ContainsAny(f.Value, "\n\r\u202e") || strings.Count(f.Value, "”") != 1 || !strings.HasSuffix(f.Value, "”") {
			t.Errorf("the card says %s: %q", f.Label, f.Value)
		}
	}
	if len(card.Lead) != 2 || !strings.Contains(card.SmallPrint, "from mate on") {
		t.Errorf("the card is %+v", card)
	}
}

func TestACardThatLandsUnderAnotherIDCanBeDecidedThere(t *testing.T) {
	p := policy("telegram", cardsTo("-1"))
	r := requestUnder(p)
	r.Cards[0].Chat = "-1001"
	if err := p.MayDecide(r, in("-1001", admitted("owner")), true); err != nil {
		t.Error(err)
	}
}
