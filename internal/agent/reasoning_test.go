package agent_test

import (
	"context"
	"strings"
	"testing"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
)

// thinker is a model whose reasoning is the question.
type thinker struct{}

func (thinker) Complete(_ context.Context, r llm.Request) (llm.Reply, error) {
	return llm.Reply{Text: "ok", Reasoning: llm.Reasoning{Model: "m", State: []byte(r.Messages[0].Text)}}, nil
}

func TestReasoningThatHoldsASecretIsNotKept(t *testing.T) {
	a, _ := agent.New(&config.Agent{}, nil, thinker{})
	for thought, want := range map[string]string{`"harmless"`: `"harmless"`, `"it is hunter22"`: ""} {
		reply, err := a.Step(t.Context(), agent.Prompt{
			Messages: []llm.Message{{Role: llm.User, Text: thought}}, Mask: strings.NewReplacer("hunter22", "[secret]").Replace,
		})
		if err != nil || string(reply.Reasoning.State) != want {
			t.Errorf("kept %q of %s, %v", reply.Reasoning.State, thought, err)
		}
	}
}
