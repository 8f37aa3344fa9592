package config

import (
	"encoding/json"

	"gateway/config/secret"
)

// Agent is a model with its instructions and tools.
type Agent struct {
	Key          string // under `agents`; what routes name
	Name         string // the label; Key by default
	Instructions string
	Models       []Model // the first choice, then the fallbacks
	Temperature  *float64
	Seed         *int
	Tools        []string
	ToolSchemas  map[string]json.RawMessage // further constraints on arguments, by tool name
	MaxSteps     int
	RedactPII    bool
	Origin       Origin
}

// MCPServer is a program to start, or an address to call, for more tools.
type MCPServer struct {
	Name    string
	Command []string // exactly one of Command and URL is set
	Dir     string   // of the config that gives the command; empty for one that was fetched
	Env     map[string]secret.Value
	URL     string
	Headers map[string]secret.Value
	Trusted []string // tools that run without approval
}
