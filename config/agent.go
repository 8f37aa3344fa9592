package config

import (
	"encoding/json"

	"gateway/config/secret"
)

// Agent is a model with its instructions and tools.
type Agent struct {
	Key    string  // under `agents`; what routes name
	Models []Model // the first choice, then the fallbacks
	Origin Origin

	Name         string `key:"name" is:"manual" doc:"The label that people see. Default: NAME."`
	Instructions string `key:"instructions system_prompt" is:"text" doc:"The system prompt."`

	// These make up Models.
	_ string       `key:"model llm" doc:"'anthropic/…' and 'ollama/…' pick those providers; anything else speaks the OpenAI API."`
	_ string       `key:"base_url" is:"url trusted" doc:"The model's endpoint."`
	_ secret.Value `key:"api_key" doc:"The model's key."`
	_ API          `key:"api" values:"responses chat" doc:"Which of OpenAI's APIs is spoken. Default: 'responses' on OpenAI's own host, else 'chat'."`
	_ string       `key:"reasoning_effort" values:"none minimal low medium high xhigh max" doc:"How hard the model thinks. Default: the model's own."`
	_ int          `key:"max_tokens" range:"1 10000000" doc:"The most tokens in one reply, reasoning included. Default: the provider's, or 16384 with Anthropic."`
	_ []fallback   `key:"fallback_models" doc:"Tried in order when the model fails: names, or mappings with their own endpoint."`

	Temperature *float64                   `key:"temperature" range:"0 2" doc:"Default: the provider's."`
	Seed        *int                       `key:"seed" doc:"Asks the model for repeatable answers."`
	Tools       []string                   `key:"tools" doc:"Tools by name. Default: none."`
	ToolSchemas map[string]json.RawMessage `key:"tool_schemas" doc:"By tool name, a JSON Schema that its arguments must also meet."`
	MaxSteps    int                        `key:"max_steps" range:"1 10000" default:"25" doc:"Model calls in one turn."`
	RedactPII   bool                       `key:"redact_pii" default:"false" doc:"Scrubs personal data from all that goes to the model."`
	Budget      Budget                     `key:"budget" doc:"Caps the tokens of one UTC day. Default: no limit."`
}

// Budget caps an agent's tokens in one UTC day. Zero sets no limit.
type Budget struct {
	Daily     int `key:"daily_tokens" range:"1 1000000000000" doc:"For everyone together."`
	PerPerson int `key:"daily_tokens_per_person" range:"1 1000000000000" doc:"For each person, schedule and hook."`
}

// fallback has the keys of a [Model] under fallback_models.
type fallback struct {
	_ string       `key:"model llm name" is:"required" doc:"As for an agent."`
	_ string       `key:"base_url" is:"url trusted" doc:"Its own endpoint, which gets no key but the 'api_key' beside it."`
	_ secret.Value `key:"api_key" doc:"Its own key."`
	_ API          `key:"api" values:"responses chat" doc:"Default: the agent's, if it has the same endpoint."`
	_ string       `key:"reasoning_effort" values:"none minimal low medium high xhigh max" doc:"Default: the agent's."`
	_ int          `key:"max_tokens" range:"1 10000000" doc:"Default: the agent's."`
}

// MCPServer is a program to start, or an address to call, for more tools. Exactly one of Command and URL is set.
type MCPServer struct {
	Name string
	Dir  string // of the config that gives the command; empty for one that was fetched

	Command []string                `key:"command" is:"text manual" doc:"The program to start. Without 'args', a single value is split as a shell would."`
	_       []string                `key:"args" is:"text" doc:"Its arguments."`
	Env     map[string]secret.Value `key:"env" doc:"Its variables."`
	URL     string                  `key:"url" is:"url" doc:"A streamable HTTP endpoint, in place of 'command'."`
	Headers map[string]secret.Value `key:"headers" doc:"Sent to 'url'."`
	_       bool                    `key:"enabled" default:"true" doc:"With 'false', it is left out."`
	Trusted []string                `key:"trusted" doc:"Its tools that run without approval."`
}
