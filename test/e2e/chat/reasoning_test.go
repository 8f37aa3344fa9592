package chat_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/modelsim"
)

func TestReasoningSurvivesACardAndARestartAndStaysOutOfChat(t *testing.T) {
	t.Parallel()
	for model, reasoner := range map[string]modelsim.Reasoner{
		"model: gemini-3": modelsim.Gemini, "model: deepseek-v4": modelsim.DeepSeek,
		"model: anthropic/claude": modelsim.DeepSeek, "api: responses": modelsim.DeepSeek,
	} {
		t.Run(model, func(t *testing.T) {
			provider := modelsim.Start(modelsim.Options{Reasoner: reasoner})
			t.Cleanup(provider.Close)
			r := start(t, "telegram", rig.Config{Channel: team, Top: "agent: {" + model + ", base_url: '" + provider.URL() + "'}"})
			r.Press(r.AwaitCard(r.Tell(mate, "/run echo typed"), "echo typed"), owner, "Deny")

			mark := r.Tell(mate, "run expr 6 '*' 7")
			card := r.AwaitCard(mark, "expr 6")
			r.Daemon.Stop()
			r.Start()
			r.Press(card, owner, "Approve")
			r.Await(mark, "result:", "42")
			r.Await(r.Tell(mate, "thanks"), "echo:", "thanks")

			if broken := provider.Violations(); len(broken) > 0 {
				t.Errorf("the provider refused requests: %q", broken)
			}
			if posts := postsWith(r, modelsim.ThoughtMark); len(posts) > 0 || strings.Contains(r.Daemon.Log(), modelsim.ThoughtMark) {
				t.Errorf("reasoning is in the log, or in %v", posts)
			}
		})
	}
}

func TestALooselyTypedCallIsRepairedBeforeItsCard(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	once(r, modelsim.Reply{Text: `<tool_call>{"name":"execute_command","arguments":{"command":"echo x >> log","timeout":"30"}}</tool_call>`})
	mark := r.Tell(mate, "go")
	r.Press(r.AwaitCard(mark, "echo x >> log"), owner, "Approve")
	r.Await(mark, "result:", "Exit code 0")
	wantFile(t, r, "log", "x\n")
	wantContains(t, "the stored call", asked(r, "Exit code 0").Messages[1].Calls[0].Arguments, `"timeout":30`)
}
