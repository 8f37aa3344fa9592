package config

import "time"

// Switches are the security settings that only variables and flags can change.
type Switches struct {
	ToolSafety         ToolSafety
	AllowLocalTools    bool
	AllowTemplateTools bool
	Plugins            bool // discovery is allowed, and not suppressed
	AllowJobWorkflows  bool
	BrowserAllowRemote bool
	AllowLocalCrawl    bool
	SearXNGAllowlist   []string
	CallTimeout        time.Duration // for each model call, and each tool call but a command
}

// ToolSafety says how dangerous tools are gated.
type ToolSafety int

// The presets of GATEWAY_TOOL_SAFETY.
const (
	SafetyDefault ToolSafety = iota // ask
	SafetyOff                       // run unasked, in the terminal only
	SafetyBlock                     // refuse, everywhere
)
