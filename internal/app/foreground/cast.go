package foreground

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/app/workflow"
	"gateway/internal/tools"
)

// Cast says which agents answer in the terminal, and with what tools.
type Cast struct {
	Agent   string   // of the config; empty: its first
	Tools   []string // names, and Python files
	NoTools bool     // none but those that are named
	// Role, if set, is the agent, from a file of its own. It starts from the config's first.
	Role *workflow.Agent
	// Plan, if set, supplies the agents. Agent is then what they start from.
	Plan *workflow.Plan
	// Models resolves the model that a file names.
	Models func(name string) ([]config.Model, error)
}

func isToolFile(name string) bool { return strings.HasSuffix(name, ".py") }

func (c Cast) toolOptions() tools.Options {
	o := tools.Options{Interactive: true, NoDiscovery: c.NoTools}
	o.Files = slices.DeleteFunc(slices.Clone(c.Tools), func(name string) bool { return !isToolFile(name) })
	if c.Plan != nil {
		o.TemplateDir = c.Plan.Dir
	}
	return o
}

// configure returns a copy of loaded with the cast as its agents, and no channel but the terminal.
func (c Cast) configure(ctx context.Context, loaded *config.Config, box *tools.Box, warn func(string)) (*config.Config, error) {
	base, err := c.base(loaded)
	if err != nil {
		return nil, err
	}
	check := toolCheck{box, warn, map[workflow.Tool]bool{}}
	named, err := check.flagged(ctx, c.Tools)
	if err != nil {
		return nil, err
	}

	cfg, channel := *loaded, *loaded.Terminal
	cfg.Terminal, cfg.Agents, cfg.Gateway.ControlPlane = &channel, nil, false
	if c.NoTools || c.Plan != nil {
		channel.Commands, channel.Shell.Allow = nil, false
	}
	added := box.Discovered
	if c.Plan != nil { // its roles list what they have
		added = box.Explicit
	}
	found, problems := added(ctx)
	for _, err := range problems {
		warn(err.Error())
	}
	for _, t := range found {
		named = append(named, t.Name)
	}
	roles := c.roles()
	for _, role := range roles {
		a, err := c.dress(base, role)
		if err != nil {
			return nil, err
		}
		a.Tools = slices.Concat(check.known(ctx, role.Tools), named)
		cfg.Agents = append(cfg.Agents, a)
	}
	if len(roles) == 0 {
		base.Tools = slices.Concat(check.known(ctx, toolsOf(base)), named)
		cfg.Agents = []*config.Agent{&base}
	}

	everyoneHasShell := channel.Shell.Allow
	for _, a := range cfg.Agents {
		binding := config.Binding{Agent: a.Key, ChannelID: agentPlace(a.Key), Untrusted: c.Role != nil && c.Role.ReadOnly}
		if slices.ContainsFunc(a.Tools, isShell) || slices.Contains(a.Tools, agent.ExecuteCode) {
			channel.Shell.Allow = true
		}
		if !everyoneHasShell && !slices.ContainsFunc(a.Tools, isShell) {
			binding.DenyTools = []string{agent.ExecuteCommand}
		}
		channel.Bindings = append(channel.Bindings, binding)
	}
	return &cfg, ctx.Err()
}

func isShell(name string) bool {
	return agent.ChannelTool(name) && name != agent.ExecuteCode && name != agent.SendFile
}

// agentPlace is what a message lies under to be routed to an agent.
func agentPlace(key string) string { return "agent:" + key }

// base returns the config's agent that answers, or that a file's agents start from.
func (c Cast) base(cfg *config.Config) (config.Agent, error) {
	if c.Role != nil {
		return *cfg.Agents[0], nil
	}
	if a := cfg.Agent(cmp.Or(c.Agent, cfg.Agents[0].Key)); a != nil {
		return *a, nil
	}
	keys := slices.Sorted(maps.Keys(workflow.AgentFiles(cfg)))
	for _, a := range cfg.Agents {
		keys = append(keys, a.Key)
	}
	return config.Agent{}, fmt.Errorf("--agent: the config and .gateway/agents/ have no agent %q; %s", c.Agent, config.Suggest(c.Agent, keys))
}

// roles returns the agents that files define.
func (c Cast) roles() []workflow.Agent {
	switch {
	case c.Plan != nil:
		return c.Plan.Agents
	case c.Role != nil:
		return []workflow.Agent{*c.Role}
	}
	return nil
}

// dress lays a file's agent, all but its tools, over the config's.
func (c Cast) dress(a config.Agent, role workflow.Agent) (_ *config.Agent, err error) {
	a.Key, a.Name, a.Tools = role.Key, role.Key, nil
	a.Instructions = cmp.Or(role.Instructions, a.Instructions)
	a.Temperature, a.MaxSteps = cmp.Or(role.Temperature, a.Temperature), cmp.Or(role.MaxSteps, a.MaxSteps)
	if role.Model != "" {
		if a.Models, err = c.Models(role.Model); err != nil {
			return nil, fmt.Errorf("the model of %s: %w", role.Key, err)
		}
	}
	return &a, nil
}
