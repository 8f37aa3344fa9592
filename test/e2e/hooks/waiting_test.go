package hooks_test

import (
	"testing"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

func TestPeopleBehindAnInvestigationsCardAreToldWhy(t *testing.T) {
	t.Parallel()
	r := start(t, "slack", rig.Config{Top: hook("message: Fix it.")})
	answerWith(r, func(req modelsim.Request) modelsim.Reply {
		if len(req.Messages) == 1 {
			return modelsim.Run("echo fixed >> log")
		}
		return modelsim.Reply{Text: "Here I am."}
	})
	post(r, `{}`, "202")
	head, card := r.Await(0, "Hook in"), r.AwaitCard(0, "echo fixed")
	ask := func(user int) int {
		return r.Say(sim.Message{From: r.Chat.User(user), In: channels.Address{Chat: head.Chat, Thread: head.ID}, Mention: true, Text: "why?"})
	}
	r.Await(ask(mate), "waiting for approval", "approve or deny", "only your own")
	r.Await(ask(owner), "waiting for approval", "ends both")
	r.Press(card, owner, "Deny")
	r.Await(0, "Here I am.")
}
