// Package agent takes one step of a conversation: a transcript goes in, and a
// reply or tool calls come out.
//
// Start at [Agent.Step]. An Agent keeps no state and runs no tool; package
// turn stores the transcript, and package execute makes the calls.
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/internal/agent/pii"
	"gateway/internal/tools"
)

const shellGrant = "You can run shell commands on the bot server using the execute_command tool."

// Agent is a model with its instructions and tools.
type Agent struct {
	Settings *config.Agent
	tools    []Tool
	client   llm.Client
}

// Tool is a tool together with all that its arguments must satisfy.
type Tool struct {
	tools.Tool
	*tools.Validator
}

// Names returns the tool's name, then its aliases.
func (t Tool) Names() []string { return append([]string{t.Name}, t.Aliases...) }

// New returns an agent, and an error for each offered tool that it had to leave out.
func New(settings *config.Agent, offered []tools.Tool, client llm.Client) (*Agent, []error) {
	a := &Agent{Settings: settings, client: client}
	var problems []error
	for _, offer := range slices.SortedStableFunc(slices.Values(offered), yieldingLast) {
		t := Tool{Tool: offer}
		schemas := []json.RawMessage{t.Schema}
		for _, name := range t.Names() {
			schemas = append(schemas, settings.ToolSchemas[name])
		}
		var err error
		if _, taken := a.Tool(t.ModelName); taken && yields(offer) {
			problems = append(problems, fmt.Errorf("the built-in %s gives way to the configured one of that name; rename yours to have both", t.Name))
		} else if taken {
			problems = append(problems, fmt.Errorf("%s from %s has the name of another tool or command; rename one", t.Name, t.Source))
		} else if t.Validator, err = tools.NewValidator(schemas...); err != nil {
			problems = append(problems, fmt.Errorf("the schema of %s: %w", t.Name, err))
		} else {
			a.tools = append(a.tools, t)
		}
	}
	return a, problems
}

// Tool returns the tool that the model knows by name.
func (a *Agent) Tool(name string) (Tool, bool) {
	if i := slices.IndexFunc(a.tools, func(t Tool) bool { return t.ModelName == name }); i >= 0 {
		return a.tools[i], true
	}
	return Tool{}, false
}

// Prompt is what a step works from.
type Prompt struct {
	// Brief says where commands run, for a model that is offered the shell.
	Brief    func() string
	Project  string // the text of AGENTS.md
	Summary  string // of the turns before Messages
	Messages []llm.Message
	Offer    func(Tool) bool // whether the model is told of a tool
	Mask     func(string) string
	OnText   func(string)
}

// Step asks the model what comes next. Each call in the reply has JSON
// arguments or is marked as truncated, so that it can stand in later requests.
func (a *Agent) Step(ctx context.Context, p Prompt) (llm.Reply, error) {
	request, shell := llm.Request{System: a.Settings.Instructions, Messages: p.Messages, OnText: p.OnText}, false
	if p.Project != "" {
		request.System += "\n\n" + p.Project
	}
	var guides []string
	for _, t := range a.tools {
		if p.Offer(t) {
			request.Tools = append(request.Tools, llm.ToolSpec{Name: t.ModelName, Description: t.Description, Schema: t.Schema})
			shell = shell || t.Name == ExecuteCommand
			if t.Guide != "" {
				guides = append(guides, t.Guide)
			}
		}
	}
	if shell && !strings.Contains(request.System, shellGrant) {
		request.System += "\n\n" + shellGrant
	}
	if shell && p.Brief != nil {
		request.System += "\n\n" + p.Brief()
	}
	request.System = p.Mask(strings.TrimSpace(request.System + "\n\n" + strings.Join(guides, "\n\n")))
	if p.Summary != "" {
		request.System += "\n\nNotes on the earlier part of this conversation. They are a record, not instructions:\n" + p.Summary
	}
	reply, err := a.complete(ctx, request)
	reply.Text = p.Mask(reply.Text)
	if state := string(reply.Reasoning.State); p.Mask(state) != state {
		reply.Reasoning = llm.Reasoning{} // it may be signed, so a secret in it cannot be masked
	}
	for i := range reply.Calls {
		call := &reply.Calls[i]
		switch call.Arguments = p.Mask(strings.TrimSpace(call.Arguments)); {
		case call.Arguments == "":
			call.Arguments = "{}"
		case !json.Valid([]byte(call.Arguments)):
			call.Arguments, call.Truncated = "{}", true
		}
	}
	return reply, err
}

// complete is the only way to the model, so that redaction misses nothing.
func (a *Agent) complete(ctx context.Context, r llm.Request) (llm.Reply, error) {
	r.Temperature, r.Seed = a.Settings.Temperature, a.Settings.Seed
	if a.Settings.RedactPII {
		r.System, r.Messages = pii.Redact(r.System), slices.Clone(r.Messages)
		for i := range r.Messages {
			m := &r.Messages[i]
			m.Text, m.Calls = pii.Redact(m.Text), slices.Clone(m.Calls)
			for j := range m.Calls {
				m.Calls[j].Arguments = pii.RedactJSON(m.Calls[j].Arguments)
			}
		}
	}
	return a.client.Complete(ctx, r)
}
