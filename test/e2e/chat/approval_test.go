package chat_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/telegramsim"
)

// inGroup has cards go to the first group, where three people are admitted.
const inGroup = `
owner_user_id: "$U0"
allowed_users: ["$U1", "$U3"]
approval_channel: "$G0"
allow_shell: true
auto_approve_shell: false
`

func TestDenialEndsTheTurnWithItsReason(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		mark := r.Tell(mate, "run touch ran")
		card := r.AwaitCard(mark, "touch ran")
		r.Tell(owner, "!deny "+rig.RequestID(card.Text)+" not on a Friday")

		r.Await(mark, "That command needs approval and was denied.", "not on a Friday")
		r.AwaitPost(mark, "the denied card", func(p sim.Post) bool {
			return p.ID == card.ID && p.Chat == card.Chat && strings.Contains(p.Text, "❌ Denied by") && len(p.Buttons) == 0
		})
		if n := r.Model.Count(); n != 1 {
			t.Errorf("the model was asked %d times, want once", n)
		}
		r.Await(r.Tell(mate, "hello"), "echo: hello")
		wantNoFile(t, r, "ran")
	})
}

func TestApprovingOneCardLeavesTheOtherPending(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		a := r.AwaitCard(r.Tell(mate, "run echo A >> log"), "echo A")
		b := r.AwaitCard(r.Tell(owner, "run echo B >> log"), "echo B")
		mark := r.Chat.Mark()
		r.Press(b, owner, "Approve")
		r.Await(mark, "result:")
		wantFile(t, r, "log", "B\n")

		mark = r.Chat.Mark()
		r.Press(a, owner, "Approve")
		r.Await(mark, "result:")
		wantFile(t, r, "log", "B\nA\n")
	})
}

func TestExpiredCardRunsNothing(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team + "approval_timeout: 6"}, func(t *testing.T, r *rig.Rig) {
		mark := r.Tell(mate, "run touch ran")
		card := r.AwaitCard(mark, "touch ran")
		if expired := r.Await(mark, "⌛ Timed out — not run"); expired.ID != card.ID || len(expired.Buttons) > 0 {
			t.Errorf("the expired card is %+v, want card %s with no buttons", expired, card.ID)
		}
		r.Await(mark, "Nobody approved")
		wantContains(t, "the answer to a late press", r.Press(card, owner, "Approve"), "Timed out")
		wantNoFile(t, r, "ran")
	})
}

func TestStopCancelsAPendingCard(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		mark := r.Tell(mate, "run touch ran")
		card := r.AwaitCard(mark, "touch ran")
		r.Tell(mate, "!stop")
		r.Await(mark, "🚫 Cancelled — not run")
		wantContains(t, "the answer to a late press", r.Press(card, owner, "Approve"), "Cancelled")
		r.Await(r.Tell(mate, "hello"), "echo: hello")
		wantNoFile(t, r, "ran")
	})
}

func TestInAGroupOnlyTheOwnerOrAnotherAdmittedPersonDecides(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: inGroup}, func(t *testing.T, r *rig.Rig) {
		mark := r.Tell(mate, "run touch ran")
		card := r.AwaitCard(mark, "touch ran")
		wantContains(t, "the answer to a stranger", r.Press(card, stranger, "Approve"), "may not decide")
		wantContains(t, "the answer to the requester", r.Press(card, mate, "Approve"), "Someone else")
		r.Await(r.Tell(3, "!approve "+rig.RequestID(card.Text)), "decided on its card")
		wantNoFile(t, r, "ran")

		r.Press(card, 3, "Approve")
		r.Await(mark, "result: Exit code 0")
	})
}

func TestTypedApprovalsSkipTheQueueAndNeverReachTheModel(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		if req.Last().Role == modelsim.User {
			return modelsim.Run("echo one >> log", "echo two >> log")
		}
		return modelsim.Default(ctx, req)
	})
	mark := r.Tell(owner, "do both")
	for _, command := range []string{"echo one", "echo two"} {
		r.Tell(owner, "/approve "+rig.RequestID(r.AwaitCard(mark, command).Text))
	}
	r.Await(mark, "result:")
	wantFile(t, r, "log", "one\ntwo\n")
	for _, req := range r.Model.Requests() {
		if req.Contains("/approve") {
			t.Error("a chat command reached the model")
		}
	}
}

func TestALongCommandIsShownWholeBeforeItsButtons(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		var words []string
		for i := range 500 {
			words = append(words, fmt.Sprintf("w%04d&", i))
		}
		r.Model.Handle(func(context.Context, modelsim.Request) modelsim.Reply {
			return modelsim.Run("echo '" + strings.Join(words, " ") + "'")
		})
		card := r.AwaitCard(r.Tell(mate, "go"), "apr-")
		shown := ""
		for _, p := range r.Chat.Posts() {
			if p.Chat == card.Chat {
				shown += p.Text
			}
		}
		for _, word := range words {
			if !strings.Contains(shown, word) {
				t.Fatalf("%s was not shown before the buttons", word)
			}
		}
	})
}

func TestACardShowsInvisibleCharacters(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Model.Handle(func(context.Context, modelsim.Request) modelsim.Reply { return modelsim.Run("echo a\u202eb\rc") })
	card := r.AwaitCard(r.Tell(mate, "go"), "echo a")
	if text := strings.ToLower(card.Text); !strings.Contains(text, "202e") || !strings.Contains(text, `\r`) {
		t.Errorf("the card hides a character: %q", card.Text)
	}
}

func TestRepliesAndCardsStayInTheirTopic(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: inGroup})
	topic := r.Chat.Thread(r.Chat.Group(0))
	mark := r.Say(sim.Message{From: r.Chat.User(mate), In: topic, Mention: true, Text: "run true"})
	card := r.AwaitCard(mark, "true")
	r.Press(card, owner, "Approve")
	if reply := r.Await(mark, "result:"); card.Address != topic || reply.Address != topic {
		t.Errorf("the card is in %v and the reply in %v, want both in %v", card.Address, reply.Address, topic)
	}
	if reply := r.Await(r.Say(mention(r, mate, "in General")), "in General"); reply.Thread != "" {
		t.Errorf("a reply in General has topic %s", reply.Thread)
	}
}

func TestPressIsAnsweredWhileTheCommandStillRuns(t *testing.T) {
	r := start(t, "discord", rig.Config{Channel: team})
	mark := r.Tell(mate, "run "+waitFor("go"))
	r.Press(r.AwaitCard(mark, "until"), owner, "Approve") // the stand-in fails a press that takes 3 s
	release(r, "go")
	r.Await(mark, "result: Exit code 0")
}

func TestUndeliverableCardLeavesTheRequestInTheQueue(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Chat.FailSend(1, sim.Fault{Kind: sim.ChatGone})
	r.Await(r.Tell(owner, "run touch ran"), "could not deliver the approval card", "gateway approvals approve apr-")
	wantNoFile(t, r, "ran")
}

func TestAutoApprovalIsForTheOperatorsDirectMessagesAlone(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Await(r.Tell(owner, "run echo direct"), "result:", "direct")
	r.AwaitCard(r.Tell(mate, "run echo teammate"), "echo teammate")
	r.AwaitCard(r.Say(mention(r, owner, "run echo group")), "echo group")

	r.Reconfigure(rig.Config{Channel: solo + "group_policy: mention_only"})
	r.AwaitLog(`"warn"`, "Channel 'chat' enables shell on an exposed/multi-user surface; downgrading auto_approve_shell to require approval.")
	r.AwaitCard(r.Tell(owner, "run echo downgraded"), "echo downgraded")
}

func TestWithNoOperatorTheReplySaysHowToNameOne(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: `allowed_users: ["$U0", "$U1"]` + "\nallow_shell: true\napproval_mode: gateway"})
	r.Await(r.Tell(owner, "run true"), "Waiting", "set owner_user_id")
}

func TestApprovedCommandIsCheckedAgainstTheNewestConfig(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]rig.Config{
		"shell turned off":    {Channel: strings.Replace(team, "allow_shell: true", "allow_shell: false", 1)},
		"requester removed":   {Channel: strings.Replace(team, `["$U1"]`, "[]", 1)},
		"deny rule added":     {Channel: team, Top: `permissions: {deny: ["touch *"]}`},
		"confinement changed": {Channel: team, Top: "sandbox: off"},
		"quorum raised":       {Channel: team + "approval_quorum: 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "telegram", rig.Config{Channel: team})
			mark := r.Tell(mate, "run touch ran")
			card := r.AwaitCard(mark, "touch ran")
			r.Reconfigure(next)
			r.Press(card, owner, "Approve")
			r.Await(mark, "🚫 Cancelled — not run")
			wantNoFile(t, r, "ran")
		})
	}
}

func TestQuorumNeedsDifferentApproversAndShowsThem(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: inGroup + `approval_users: ["$U0", "$U1", "$U3"]` + "\napproval_quorum: 2"})
	mark := r.Tell(mate, "run echo ran >> log")
	card := r.AwaitCard(mark, "Needs 2 approvals")
	if _, ok := card.Button("Approve for 1 h"); ok {
		t.Error("a card under a quorum offers a grant")
	}
	wantContains(t, "the answer to the requester", r.Press(card, mate, "Approve"), "Someone else")
	r.Press(card, owner, "Approve")
	wantContains(t, "the card", r.AwaitCard(mark, "1 of 2 approvals").Text, r.Chat.User(owner))
	wantContains(t, "the answer to a second press", r.Press(card, owner, "Approve"), "already counted")
	wantNoFile(t, r, "log")
	r.Press(card, 3, "Approve")
	r.Await(mark, "result:")

	mark = r.Tell(mate, "run echo again >> log")
	card = r.AwaitCard(mark, "echo again")
	r.Press(card, owner, "Approve")
	r.Press(card, 3, "Deny")
	r.Await(mark, "was denied")
	wantFile(t, r, "log", "ran\n")
}

func TestGrantCoversOneCommandOfOnePersonUntilRevoked(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	mark := r.Tell(mate, "/run echo ran >> log")
	r.Press(r.AwaitCard(mark, "echo ran"), owner, "Approve for 1 h")
	r.Await(mark, "Exit code 0")
	r.Await(r.Tell(mate, "/run echo ran >> log"), "Exit code 0")
	wantFile(t, r, "log", "ran\nran\n")

	for _, ask := range []struct {
		user    int
		command string
	}{{mate, "echo other >> log"}, {owner, "echo ran >> log"}} {
		mark = r.Tell(ask.user, "/run "+ask.command)
		r.Press(r.AwaitCard(mark, ask.command), owner, "Deny")
		r.Await(mark, "was denied")
	}

	_, listed, _ := strings.Cut(r.Await(r.Tell(mate, "/grants"), "grt-").Text, "grt-")
	r.Await(r.Tell(mate, "/revoke Grt-"+listed[:8]), "Revoked") // as a phone capitalises it
	r.AwaitCard(r.Tell(mate, "/run echo ran >> log"), "echo ran")
}

func TestTooManyPendingRequestsAreRefused(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team + "approval_mode: gateway"})
	ask := func(group int) int {
		m := mention(r, mate, "/run true")
		m.In.Chat = r.Chat.Group(group)
		return r.Say(m)
	}
	for group := range 20 {
		r.Await(ask(group), "Waiting")
	}
	r.Await(ask(20), "already have 20 requests waiting")
}

func TestACardThatFollowsItsGroupToANewIDCanBeDecided(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: inGroup})
	r.Chat.(*telegramsim.Server).Migrate(r.Chat.Group(0), r.Chat.Group(1))
	mark := r.Tell(mate, "/run true")
	card := r.AwaitCard(mark, "true")
	// The daemon learns the new id from the answer to its post, which no person's press outruns.
	ctx, answer := r.Context(), ""
	for !strings.Contains(answer, "Approved") && ctx.Err() == nil {
		answer = r.Press(card, owner, "Approve")
	}
	wantContains(t, "the answer to the press", answer, "Approved")
	r.Await(mark, "Exit code 0")
}

func TestGrantLapsesWithItsApprover(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	mark := r.Tell(mate, "/run true")
	r.Press(r.AwaitCard(mark, "true"), owner, "Approve for 1 h")
	r.Await(mark, "Exit code 0")
	r.Reconfigure(rig.Config{Channel: strings.Replace(team, "$U0", "$U3", 1)})
	r.AwaitCard(r.Tell(mate, "/run true"), "true")
}
