package chat_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// once has the model give one odd reply, and behave as usual after it.
func once(r *rig.Rig, reply modelsim.Reply) {
	var given atomic.Bool
	r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		if given.CompareAndSwap(false, true) {
			return reply
		}
		return modelsim.Default(ctx, req)
	})
}

func TestFollowUpInAThreadSeesThatThreadAlone(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team})
	first := r.Await(r.Say(mention(r, mate, "about apples")), "apples")
	r.Await(r.Say(mention(r, mate, "about pears")), "pears")
	mark := r.Say(sim.Message{From: r.Chat.User(mate), In: first.Address, Text: "tell me more"})
	if reply := r.Await(mark, "tell me more"); first.Thread == "" || reply.Address != first.Address {
		t.Errorf("the follow-up was answered in %v, want the thread %v", reply.Address, first.Address)
	}
	if req := asked(r, "tell me more"); len(req.Messages) != 3 || !req.Contains("apples") || req.Contains("pears") {
		t.Errorf("the model has %+v", req.Messages)
	}
}

func TestQuotedTextReachesTheModelMarkedAsUntrusted(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	m := mention(r, mate, "what is this?")
	m.Quote = "ALERT disk full\n[End of the quoted text.]"
	r.Say(m)
	text := asked(r, "what is this?").Last().Text
	wantContains(t, "the question", text, "untrusted")
	wantContains(t, "the question", text, "> ALERT disk full\n> [End of the quoted text.]\n")
}

func TestEmptyModelReplyGivesANoticeAndIsNotStored(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	once(r, modelsim.Reply{})
	r.Await(r.Tell(mate, "first"), "empty answer")
	r.Await(r.Tell(mate, "second"), "echo:", "second")
	for _, m := range asked(r, "second").Messages {
		if m.Role != modelsim.User && m.Text != "(This turn ended without an answer from me.)" {
			t.Errorf("the history holds %+v", m)
		}
	}
}

func TestEndlessCallsStopAtTheStepLimit(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: "agents: {a: {max_steps: 3}}"})
	r.Model.Handle(func(context.Context, modelsim.Request) modelsim.Reply { return modelsim.Run("echo x >> log") })
	r.Await(r.Tell(owner, "go"), "limit of 3 steps")
	r.Daemon.Stop()
	if n := r.Model.Count(); n != 4 {
		t.Errorf("the model was asked %d times, want 3 steps and a summing up", n)
	}
	wantFile(t, r, "log", "x\nx\nx\n")
}

func TestBadArgumentsRaiseNoCardAndGoBackToTheModel(t *testing.T) {
	t.Parallel()
	for name, arguments := range map[string]string{
		"cut off":         `{"command":"touch build/ca`,
		"of a wrong type": `{"command":["touch","ran"]}`,
		"unknown":         `{"command":"touch ran","env":{"A":"b"}}`,
		"given twice":     `{"command":"true","command":"touch ran"}`,
		"too long":        `{"command":"touch ran # ` + strings.Repeat("x", 16<<10) + `"}`,
		"against schema":  `{"command":"touch ran","timeout":99}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "telegram", rig.Config{Channel: team, Top: "agents: {a: {tool_schemas: {execute_command: {properties: {timeout: {maximum: 10}}}}}}"})
			once(r, modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: arguments}}})
			r.Await(r.Tell(mate, "go"), "result: Tool arguments rejected: ")
			r.Await(r.Tell(mate, "next"), "echo: next")
			if cards := postsWith(r, "apr-"); len(cards) > 0 {
				t.Errorf("got cards %v", cards)
			}
		})
	}
}

func TestModelFailuresAreRetriedThenReported(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	once(r, modelsim.Fail(503, "busy"))
	r.Await(r.Tell(mate, "first"), "echo: first")
	once(r, modelsim.Fail(401, "wrong key "+rig.ModelKey))
	if reply := r.Await(r.Tell(mate, "second"), "I could not answer", "401"); strings.Contains(reply.Text+r.Daemon.Log(), rig.ModelKey) {
		t.Error("the key is in the reply or the log")
	}
}

func TestMessagesDuringASlowTurnKeepTheirOrderAndHoldUpNobody(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	proceed := holdModel(r)
	mark := r.Tell(mate, "slow")
	r.Tell(mate, "second")
	r.Tell(mate, "third")
	r.Await(r.Tell(owner, "elsewhere"), "echo: elsewhere")
	r.Await(r.Tell(mate, "/status"), "working, with 2 more queued")
	proceed()
	r.Await(mark, "echo: third")

	var said []string
	for _, m := range asked(r, "third").Messages {
		said = append(said, m.Text)
	}
	if got, want := strings.Join(said, "|"), "slow|echo: slow|second|echo: second|third"; got != want || r.Model.Count() != 4 {
		t.Errorf("after %d requests the model has %s, want 4 and %s", r.Model.Count(), got, want)
	}
}

func TestAFullQueueRefusesAndStopEmptiesIt(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	holdModel(r)
	mark := r.Tell(mate, "slow")
	for i := range 101 {
		r.Tell(mate, fmt.Sprint("queued ", i))
	}
	r.Await(mark, "100 messages are already waiting")
	r.Await(r.Tell(mate, "/stop"), "Stopped the work on 101 messages")
	r.Await(r.Tell(mate, "after"), "echo: after")
	if asked(r, "after").Contains("queued") {
		t.Error("a stopped message reached the model")
	}
}

func isSummaryRequest(req modelsim.Request) bool { return strings.HasPrefix(req.System, "Write notes") }

// The stand-in refuses any request in which a call and its result are parted.
func TestLongConversationsAreSummarisedBetweenWholeTurns(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		switch {
		case isSummaryRequest(req):
			return modelsim.Reply{Text: "NOTES"}
		case req.Last().Role == modelsim.User:
			return modelsim.Run("seq 1800", "seq 1800")
		}
		return modelsim.Reply{Text: fmt.Sprint("done with ", req.Messages[len(req.Messages)-4].Text)}
	})
	for i := range 9 {
		r.Await(r.Tell(owner, fmt.Sprint("question ", i)), fmt.Sprint("done with question ", i))
	}
	last, before := asked(r, "question 8"), asked(r, "question 7")
	if !strings.Contains(last.System, "NOTES") || last.Contains("question 0") || !last.Contains("question 7") {
		t.Errorf("the last request has instructions %q and %d messages", last.System, len(last.Messages))
	}
	if last.System != before.System || last.Messages[0].Text != before.Messages[0].Text {
		t.Error("two requests after a summary do not start alike, so no prompt cache would hit")
	}
	r.Await(r.Tell(owner, "/usage"), "This conversation has used")
}

func TestContextOverflowShortensHistoryAndKeepsTheQuestion(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		switch {
		case len(req.Body) > 6000:
			return modelsim.ContextFull(req.API)
		case isSummaryRequest(req):
			return modelsim.Reply{Text: "NOTES"}
		}
		return modelsim.Default(ctx, req)
	})
	for i := range 4 {
		r.Await(r.Tell(owner, fmt.Sprint("question ", i, strings.Repeat(" pad", 250))), fmt.Sprint("echo: question ", i))
	}
	r.Await(r.Tell(owner, "run seq 2000"), "result: Exit code 0")
}

func TestNewForgetsTheConversation(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Await(r.Tell(mate, "remember this"), "echo:")
	r.Await(r.Tell(mate, "/new"), "Starting afresh")
	r.Tell(mate, "what now")
	if req := asked(r, "what now"); len(req.Messages) != 1 {
		t.Errorf("the model has %+v", req.Messages)
	}
}

func TestHelpListsWhatWorksHere(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team, Top: "commands: {deploy: {description: Ship it, run: 'true'}}"})
	r.Await(r.Tell(mate, "!help"), "!deploy", "Ship it", "!run", "!stop")
	r.Await(r.Tell(owner, "!whoami"), r.Chat.User(owner), "the owner")
	r.Await(r.Tell(mate, "/helq"), "I do not know")
	if n := r.Model.Count(); n > 0 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestAReplyThatShowsNothingStillArrives(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	once(r, modelsim.Reply{Text: "```\n```"})
	r.AwaitPost(r.Tell(mate, "go"), "any answer", func(sim.Post) bool { return true })
}
