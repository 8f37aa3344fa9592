package lint

import (
	"net"
	"slices"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/inbox"
	"gateway/internal/tools"
)

// checkTools warns of names that nothing can serve. It runs nothing, so it cannot look inside Python files or servers.
func checkTools(cfg *config.Config, a *config.Agent, findings *config.Findings) {
	if a.Origin.Block.File != "" && a.Origin.Of("tools").File == "" {
		findings.Warnf(a.Origin.Block, "agent %q has no `tools`, so it gets none, where PraisonAI gives a default set; list those it needs, or write `tools: []`", a.Key)
	}
	s := cfg.Switches
	othersOff := !s.AllowLocalTools && !s.AllowTemplateTools && !s.Plugins && len(cfg.MCP) == 0
	for _, name := range a.Tools {
		switch at, lack := a.Origin.Of("tools."+name), tools.Lacking(name); {
		case !othersOff || tools.Builtin(name) || agent.ChannelTool(name):
		case agent.Yields(name):
			findings.Warnf(at, "%s need not be listed: an agent has it whenever it is of use; remove it here", name)
		case lack != nil:
			findings.Warnf(at, "%v", lack)
		default:
			findings.Warnf(at, "%q is not a built-in tool, and local tools, plugins and MCP servers are all off; `gateway tools list` shows what there is", name)
		}
	}
}

// takenNames warns of named commands that hide a newer built-in command or tool.
func (c checker) takenNames() {
	for _, command := range c.Channel.Commands {
		if inbox.Builtin(command.Name) || agent.Yields(command.Name) {
			c.findings.Warnf(command.Pos, "command %q takes the place of the built-in one of that name; rename it to have both", command.Name)
		}
	}
}

// checkPorts finds listeners that could not both be bound.
func checkPorts(cfg *config.Config, findings *config.Findings) {
	everywhere := func(l config.Listener) bool { return net.ParseIP(l.Host).IsUnspecified() }
	listeners := cfg.Listeners()
	for i, l := range listeners {
		clashes := func(o config.Listener) bool {
			return o.Port == l.Port && (o.Host == l.Host || everywhere(o) || everywhere(l))
		}
		if other := slices.IndexFunc(listeners[:i], clashes); other >= 0 {
			findings.Errorf(l.Pos, "%s is wanted by both %s and %s; change %s", l.Address(), listeners[other].What, l.What, l.Key)
		}
	}
}
