package chat_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gateway/internal/store"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// costing has each answer of the model cost 100 tokens.
func costing(next modelsim.Handler) modelsim.Handler {
	return func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		reply := next(ctx, req)
		reply.Usage = modelsim.Usage{Input: 90, Output: 10, Cached: 40}
		return reply
	}
}

func usedTokens(r *rig.Rig) (total int) {
	r.T.Helper()
	out, _ := r.CLI("usage", "--json")
	var list []store.Usage
	r.Must(json.Unmarshal([]byte(out), &list))
	for _, u := range list {
		total += u.Total()
	}
	return total
}

func TestBudgetStopsTheModelAndNothingElse(t *testing.T) {
	budget := func(daily int) rig.Config {
		return rig.Config{Channel: team, Top: fmt.Sprintf("agents: {ops: {budget: {daily_tokens: %d, daily_tokens_per_person: 200}}}", daily)}
	}
	r := start(t, "slack", budget(300))
	r.Model.Handle(costing(modelsim.Default))
	r.Await(r.Tell(mate, "one"), "echo: one")
	mark := r.Tell(mate, "run echo approved >> log")
	r.Press(r.AwaitCard(mark, "echo approved"), owner, "Approve")
	r.Await(mark, "your 200 tokens", "agents.ops.budget.daily_tokens_per_person")
	wantFile(t, r, "log", "approved\n")

	r.Await(r.Tell(owner, "two"), "echo: two")
	r.Daemon.Kill()
	r.Start()
	r.Await(r.Tell(owner, "three"), "budget of 300 tokens", "agents.ops.budget.daily_tokens")
	r.Await(r.Tell(owner, "!usage"), "300 of 300 in all", "100 of 200 for you")
	mark = r.Tell(owner, "!run echo typed")
	r.Press(r.AwaitCard(mark, "echo typed"), owner, "Approve")
	r.Await(mark, "Exit code 0")

	r.Reconfigure(budget(1000))
	r.Await(r.Tell(owner, "four"), "echo: four")
	out, _ := r.CLI("usage")
	wantContains(t, "gateway usage", strings.Join(strings.Fields(out), " "), r.Chat.User(mate)+" ops 180 80 20 200")
	wantContains(t, "gateway usage", out, "400 tokens in all")
}

func TestParallelTurnsSeeEachOthersReservations(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team, Top: "agent: {budget: {daily_tokens: 250}}"})
	proceed := make(chan struct{})
	r.Model.Handle(costing(func(ctx context.Context, _ modelsim.Request) modelsim.Reply {
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return modelsim.Reply{Text: "answered"}
	}))
	// Each question is estimated at over 125 tokens and under 250, so two are let through.
	var threads []string
	for range 6 {
		thread := r.Chat.Thread(r.Chat.Group(0))
		threads = append(threads, thread.Thread)
		r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: strings.Repeat("word ", 100)})
	}
	for mark, n := 0, 0; n < 4; n++ {
		mark = r.Await(mark, "agent.budget.daily_tokens").Seq
	}
	close(proceed)
	r.Await(r.Await(0, "answered").Seq, "answered")
	if calls, used := r.Model.Count(), usedTokens(r); calls != 2 || used != 200 {
		t.Errorf("%d turns made %d calls for %d tokens, want 2 for 200", len(threads), calls, used)
	}
}

func TestSummariesAndFallbacksCount(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team, Top: "agent: {model: first, fallback_models: [second], budget: {daily_tokens: 100000}}"})
	r.Model.Handle(costing(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		switch {
		case req.Model == "first":
			return modelsim.Fail(404, "there is no such model")
		case strings.Contains(req.System, "Write notes"):
			return modelsim.Reply{Text: "notes"}
		case len(req.Messages) > 1:
			return modelsim.ContextFull(req.API)
		}
		return modelsim.Default(ctx, req)
	}))
	r.Await(r.Tell(mate, "one"), "echo: one")
	r.Await(r.Tell(mate, "two"), "echo: two")
	if used := usedTokens(r); used != 300 {
		t.Errorf("two answers and a summary count as %d tokens, want 300", used)
	}
}
