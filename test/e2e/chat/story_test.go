package chat_test

import (
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
)

func TestTeammateAsksOwnerApprovesAnswerLandsInThread(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		thread := r.Chat.Thread(r.Chat.Group(0))
		mark := r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "run echo ran >> log; echo 3 passed"})

		card := r.AwaitCard(mark, "echo ran >> log; echo 3 passed")
		if want := r.Chat.DM(r.Chat.User(owner)); card.Chat != want {
			t.Errorf("the card is in %s, want the owner's direct messages, %s", card.Chat, want)
		}
		for _, fact := range []string{r.Chat.User(mate), r.Workdir, "sandboxed", "5m", "apr-", "UTC"} {
			wantContains(t, "the card", card.Text, fact)
		}
		if told := r.Await(mark, "Waiting", r.Chat.User(owner)); told.Address != thread {
			t.Errorf("the requester was told in %v, want %v", told.Address, thread)
		}
		wantFile(t, r, "log", "")

		r.Press(card, owner, "Approve")
		if answer := r.Await(mark, "result:", "3 passed"); answer.Address != thread {
			t.Errorf("the answer is in %v, want %v", answer.Address, thread)
		}
		if settled := r.Await(mark, "✅ Approved by"); settled.ID != card.ID || len(settled.Buttons) > 0 {
			t.Errorf("the settled card is %+v, want card %s with no buttons", settled, card.ID)
		}
		wantContains(t, "the answer to a second press", r.Press(card, owner, "Approve"), "already settled")
		wantFile(t, r, "log", "ran\n")
	})
}
