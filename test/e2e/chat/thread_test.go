package chat_test

import (
	"strings"
	"testing"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
)

// underAlert has a program post an alert, and returns the thread beneath it.
func underAlert(r *rig.Rig) channels.Address {
	alert := sim.Message{From: r.Chat.User(stranger), In: channels.Address{Chat: r.Chat.Group(0)}, Text: "ALERT disk full", Bot: true}
	return channels.Address{Chat: r.Chat.Group(0), Thread: r.Chat.Say(alert)}
}

func TestAThreadsRootReachesTheModelOnce(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team, Top: `permissions: {allow: ["true"]}`})
	thread := underAlert(r)
	r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "!run true"}), "Exit code 0")
	for _, text := range []string{"why?", "and then?"} {
		r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: text}), text)
	}
	wantContains(t, "the first question", asked(r, "why?").Last().Text, "> ALERT disk full")
	if text := asked(r, "and then?").Last().Text; strings.Contains(text, "ALERT") {
		t.Errorf("the second question repeats the root: %q", text)
	}
}

func TestAMentionWithNoTextIsAnswered(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(_ *testing.T, r *rig.Rig) {
		r.Await(r.Say(mention(r, mate, "")), "echo:")
	})
}

func TestTalkThatWasOnlyOverheardIsNoFollowUp(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team + "group_policy: observe"})
	thread := underAlert(r)
	for _, text := range []string{"first aside", "second aside"} {
		r.Must(r.Chat.AwaitAck(r.Context(), r.Chat.Say(sim.Message{From: r.Chat.User(mate), In: thread, Text: text})))
	}
	r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "well?"}), "well?")
	if req := asked(r, "well?"); r.Model.Count() != 1 || !req.Contains("second aside") || !req.Contains("ALERT") {
		t.Errorf("after %d requests, the model has %+v", r.Model.Count(), req.Messages)
	}
	r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Text: "and now?"}), "and now?")
}
