package lint

import (
	"net"
	"strconv"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/tools"
	"gateway/internal/turn"
)

// checkTools warns of names that nothing can serve. It runs nothing, so it cannot look inside Python files or servers.
func checkTools(cfg *config.Config, a *config.Agent, findings *config.Findings) {
	if a.Origin.Block.File != "" && a.Origin.Of("tools").File == "" {
		findings.Warnf(a.Origin.Block, "agent %q has no `tools`, so it gets none, where PraisonAI gives a default set; list those it needs, or write `tools: []`", a.Key)
	}
	if s := cfg.Switches; s.AllowLocalTools || s.AllowTemplateTools || s.Plugins || len(cfg.MCP) > 0 {
		return
	}
	for _, name := range a.Tools {
		if !tools.Builtin(name) && !agent.ChannelTool(name) {
			findings.Warnf(a.Origin.Of("tools"), "%q is not a built-in tool, and local tools, plugins and MCP servers are all off; `gateway tools list` shows what there is", name)
		}
	}
}

func checkSchedules(cfg *config.Config, findings *config.Findings) {
	for _, s := range cfg.Schedules {
		if ch := cfg.Channel(s.Channel); s.Command != "" && !ch.Shell.Allow && turn.NamedCommand(s.Command, ch) == nil {
			findings.Warnf(ch.Origin.Block, "schedule %q runs a command, but the shell is off on channel %q; set allow_shell, or give it a named command", s.Name, ch.Name)
		}
	}
}

// checkPorts finds listeners that could not both be bound.
func checkPorts(cfg *config.Config, findings *config.Findings) {
	const pages = "the approval pages" // channels may share these
	users := map[string]string{}
	claim := func(host string, port int, user string, pos config.Pos, key string) {
		address := net.JoinHostPort(host, strconv.Itoa(port))
		if other, taken := users[address]; taken && port != 0 && (other != pages || user != pages) {
			findings.Errorf(pos, "%s is wanted by both %s and %s; change %s", address, other, user, key)
		}
		users[address] = user
	}
	if g := cfg.Gateway; g.ControlPlane {
		claim(g.BindHost, g.Port, "the control listener", config.Pos{}, "")
	}
	for _, ch := range cfg.Channels {
		if c := ch.Connection; c.Platform == config.WhatsApp && ch.Disabled == "" {
			claim(c.WebhookHost, c.WebhookPort, "the webhook of channel "+ch.Name, ch.Origin.Block, "webhook_port")
		}
		if a := ch.Approval; a.Mode == config.ModeHTTP {
			claim(a.HTTPHost, a.HTTPPort, pages, ch.Origin.Block, "approval_http_port")
		}
	}
}
