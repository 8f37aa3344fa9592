package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/agent/llm"
)

const modelTimeout = time.Minute // for each request; a local model may have to load first

// trialTool is offered as an agent offers its shell. Nothing is run: every call gets the same result.
var trialTool = llm.ToolSpec{
	Name: "execute_command", Description: "Runs a shell command, and returns its output.",
	Schema: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
}

// Model has a model call a tool and then read the result, since many fail only at that second step.
func Model(ctx context.Context, m config.Model) Check {
	const checkSettings = "check the agent's model, base_url and api_key"
	name, started := "model "+m.Name, time.Now()
	client := llm.New([]config.Model{m}, modelTimeout, zap.NewNop())
	request := llm.Request{
		System:   "This is a test of your tool. Call it once, then repeat its output.",
		Messages: []llm.Message{{Role: llm.User, Text: "Use your tool to run echo ready"}},
		Tools:    []llm.ToolSpec{trialTool},
		OnText:   func(string) {}, // streamed, as in chat
	}
	first, err := client.Complete(ctx, request)
	if err != nil {
		return failWith(name, err.Error(), checkSettings)
	}
	// If it made no call, it is shown one, as it would be after /run.
	step := llm.Message{Role: llm.Assistant, Calls: []llm.Call{{Name: trialTool.Name, Arguments: `{"command":"echo ready"}`}}}
	if len(first.Calls) > 0 {
		step = llm.Message{Role: llm.Assistant, Text: first.Text, Calls: first.Calls, Reasoning: first.Reasoning}
	}
	request.Messages = append(request.Messages, step)
	for _, call := range step.Calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.Tool, CallID: call.ID, Text: "ready"})
	}
	second, err := client.Complete(ctx, request)
	const otherModel = "an agent needs that to run commands; set `model` to one that can"
	switch {
	case err != nil:
		return failWith(name, "it fails once it is given a tool's result: "+err.Error(), checkSettings)
	case first.Truncated:
		return warn(name, "it reached its output limit in a short reply", "raise `max_tokens`")
	case len(first.Calls) == 0:
		return warn(name, "it answers, but did not call the tool that it was asked to", otherModel)
	case second.Text == "" && len(second.Calls) == 0:
		return warn(name, "it calls a tool, but had no answer to the result", otherModel)
	case second.EffortRefused:
		return warn(name, "it refuses reasoning_effort: "+m.ReasoningEffort+", and is asked without",
			"remove `reasoning_effort`, or set one that the model takes")
	}
	return pass(name, fmt.Sprintf("called a tool and answered in %v", time.Since(started).Round(time.Millisecond)))
}

// models returns each model once, however many agents share it.
func models(cfg *config.Config) []config.Model {
	var all []config.Model
	for _, a := range cfg.Agents {
		for _, m := range a.Models {
			if !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}
