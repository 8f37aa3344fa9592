package workflow

import (
	"slices"
	"strings"

	"gateway/config"
)

const (
	inConfig = "set it under agent in the config"
	useRules = "use permissions, tool_schemas or redact_pii in the config"
)

// readAgent reads a role, which may have the given further keys.
func (r reader) readAgent(v *config.Value, key string, text func(*config.Value) string, further ...string) Agent {
	v.Only(slices.Concat(further,
		r.ignore(v, "memory", "verbose", "allow_delegation", "reflection", "self_reflect", "min_reflect", "max_reflect", "reflect_llm",
			"knowledge", "cache", "max_rpm", "max_execution_time", "function_calling_llm", "planning", "planning_tools", "reasoning",
			"stream", "streaming", "markdown", "max_tokens", "tool_choice", "tool_timeout", "tool_retry_policy", "toolsets", "autonomy", "skills",
			"handoff", "web", "web_fetch", "message_steering", "system_template", "prompt_template", "response_template", "style"),
		r.lack(v, inConfig, "base_url", "api_key"), r.lack(v, useRules, "guardrails", "permission"),
		r.lack(v, "use permissions in the config, or --dangerously-skip-approval", "approval"),
		r.lack(v, "an agent here is a text model with tools", "cli_backend", "runtime", "agent", "audio", "video", "ocr"),
		[]string{"name", "description", "role", "goal", "backstory", "instructions", "system_prompt", "llm", "model", "temperature", "tools", "max_iter", "max_steps"},
	)...)
	a := Agent{Key: key, Pos: v.KeyPos(), Tools: readTools(v.Get("tools"))}
	var lines []string
	for _, part := range [][2]string{{"role", "Your role: "}, {"goal", "Your goal: "}, {"backstory"}, {"instructions"}, {"system_prompt"}} {
		if words := text(v.Get(part[0])); words != "" {
			lines = append(lines, part[1]+words)
		}
	}
	a.Instructions = strings.Join(lines, "\n\n")

	a.Model, a.Temperature = r.readModel(either(v, "model", "llm"))
	if temperature := v.Get("temperature"); temperature.Given() {
		a.Temperature = new(temperature.Float(0, 2))
	}
	if limit := either(v, "max_steps", "max_iter"); limit.Given() {
		a.MaxSteps = limit.Int(1, 10_000)
	}
	return a
}

// readModel takes a name, or a mapping that has one.
func (r reader) readModel(v *config.Value) (name string, temperature *float64) {
	if v.IsMapping() {
		v.Only(slices.Concat([]string{"model", "temperature"}, r.ignore(v, "max_tokens"), r.lack(v, inConfig, "base_url", "api_key"),
			r.lack(v, "models are reached through OpenAI's, Anthropic's or Ollama's API", "api_type", "aws_region"))...)
		if own := v.Get("temperature"); own.Given() {
			temperature = new(own.Float(0, 2))
		}
		v = v.Get("model")
	}
	return strings.TrimSpace(v.Text()), temperature
}

// readTools drops the empty entry that generated files have for "none".
func readTools(v *config.Value) (tools []Tool) {
	items := []*config.Value{v}
	if v.IsList() {
		items = v.Items()
	}
	for _, item := range items {
		for _, name := range item.Strings() {
			tools = append(tools, Tool{name, item.Pos})
		}
	}
	return tools
}
