package config

import (
	"slices"
	"strings"
	"time"
)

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

// A toggle is one variable behind [Switches].
type toggle struct {
	name     string   // GATEWAY_X is also read as PRAISONAI_X
	values   []string // those that have an effect; none: any
	duration bool     // the value is one
	exact    bool     // case and spaces matter
	doc      string
	set      func(s *Switches, value string)
}

// isGate reports whether the variable is simply on or off.
func (t toggle) isGate() bool { return slices.Contains(t.values, "true") }

func toggles() []toggle {
	onlyTrue, noOn := trueWords[:1], trueWords[:3]
	return []toggle{
		{name: "GATEWAY_TOOL_SAFETY", values: []string{"default", "safe", "read_only", "off", "full", "none", "0", "false"}, set: setToolSafety,
			doc: "`safe` and `read_only` block dangerous tools everywhere. `off` and the values after it let `run` and `chat` use them unasked; channels still ask."},
		{name: "GATEWAY_ALLOW_LOCAL_TOOLS", values: onlyTrue, set: func(s *Switches, _ string) { s.AllowLocalTools = true },
			doc: "Loads Python tools, and trusts a config that `run` or `chat` found."},
		{name: "GATEWAY_ALLOW_TEMPLATE_TOOLS", values: trueWords, set: func(s *Switches, _ string) { s.AllowTemplateTools = true },
			doc: "Loads the `tools.py` beside a workflow or agent file."},
		{name: "GATEWAY_ALLOW_PLUGIN_DISCOVERY", values: noOn, set: func(s *Switches, _ string) { s.Plugins = true },
			doc: "Loads plugins."},
		{name: "GATEWAY_NO_PLUGINS", values: noOn, set: func(s *Switches, _ string) { s.Plugins = false },
			doc: "Loads none, whatever the variable above says."},
		{name: "GATEWAY_ALLOW_JOB_WORKFLOWS", values: onlyTrue, set: func(s *Switches, _ string) { s.AllowJobWorkflows = true },
			doc: "Runs job and hybrid workflows."},
		{name: "GATEWAY_BROWSER_ALLOW_REMOTE", values: onlyTrue, set: func(s *Switches, _ string) { s.BrowserAllowRemote = true },
			doc: "Serves the console's chat to other hosts."},
		{name: "ALLOW_LOCAL_CRAWL", values: onlyTrue, exact: true, set: func(s *Switches, _ string) { s.AllowLocalCrawl = true },
			doc: "Lets web tools reach loopback and private addresses. Lower case only."},
		{name: "SEARXNG_URL_ALLOWLIST", set: func(s *Switches, hosts string) { s.SearXNGAllowlist = splitCommas(hosts) },
			doc: "Host names, between commas, under which SearXNG may be reached on loopback."},
		{name: "GATEWAY_RUN_SYNC_TIMEOUT", duration: true, set: func(s *Switches, value string) { s.CallTimeout, _ = parseDuration(value) },
			doc: "A duration that bounds each model call, and each tool call but a command. Default: 300 seconds."},
	}
}

func setToolSafety(s *Switches, value string) {
	switch value {
	case "default":
	case "safe", "read_only":
		s.ToolSafety = SafetyBlock
	default:
		s.ToolSafety = SafetyOff
	}
}

// readSwitches also returns the variables that took effect.
func readSwitches(vars variables, opts Options, findings *Findings) (s Switches, used []Setting) {
	s.CallTimeout = 300 * time.Second
	for _, t := range toggles() {
		name := t.name
		if strings.HasPrefix(name, "GATEWAY_") {
			name = vars.ours(name)
		}
		value := vars.get(name)
		if !t.exact {
			value = strings.ToLower(strings.TrimSpace(value))
		}
		pos := Pos{File: "$" + name}
		switch d, _ := parseDuration(value); {
		case value == "":
		case t.duration && d == 0:
			findings.Warnf(pos, "the value is ignored; write a number of seconds above zero")
		case t.values == nil || slices.Contains(t.values, value):
			t.set(&s, value)
			used = append(used, Setting{Key: t.name, Value: value, Layer: layerEnv, Source: "env:" + name})
		case t.isGate() && slices.Contains(falseWords, strings.ToLower(value)):
		default:
			findings.Warnf(pos, "the value %q is ignored; use one of: %s", clip(value), strings.Join(t.values, ", "))
		}
	}
	s.AllowLocalTools = s.AllowLocalTools || opts.AllowLocalTools
	s.Plugins = s.Plugins && !opts.NoPlugins
	if opts.SkipApproval && s.ToolSafety != SafetyBlock {
		s.ToolSafety = SafetyOff
	}
	return s, used
}
