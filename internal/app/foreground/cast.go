package foreground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Plan, if set, supplies the agents. Agent is then what they start from.
	Plan *workflow.Plan
	// Models resolves the model that one of the plan's agents names.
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
	named := slices.DeleteFunc(slices.Clone(c.Tools), isToolFile)
	if _, problems := box.Select(ctx, slices.DeleteFunc(slices.Clone(named), agent.ChannelTool)); len(problems) > 0 {
		return nil, fmt.Errorf("--tools: %w", errors.Join(problems...))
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
	if c.Plan == nil {
		base.Tools = slices.Concat(base.Tools, named)
		cfg.Agents = []*config.Agent{&base}
	} else if cfg.Agents, err = c.planned(base, named); err != nil {
		return nil, err
	}

	everyoneHasShell := channel.Shell.Allow
	for _, a := range cfg.Agents {
		binding := config.Binding{Agent: a.Key, ChannelID: agentPlace(a.Key)}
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

func (c Cast) base(cfg *config.Config) (config.Agent, error) {
	if a := cfg.Agent(cmp.Or(c.Agent, cfg.Agents[0].Key)); a != nil {
		return *a, nil
	}
	var keys []string
	for _, a := range cfg.Agents {
		keys = append(keys, a.Key)
	}
	return config.Agent{}, fmt.Errorf("--agent: the config has no agent %q; %s", c.Agent, config.Suggest(c.Agent, keys))
}

// planned returns the plan's agents. A plan with none still gets the base, since a config must have one.
func (c Cast) planned(base config.Agent, named []string) ([]*config.Agent, error) {
	var agents []*config.Agent
	for _, role := range c.Plan.Agents {
		a := base
		a.Key, a.Name, a.Tools = role.Key, role.Key, slices.Concat(role.Tools, named)
		a.Instructions = cmp.Or(role.Instructions, base.Instructions)
		a.Temperature, a.MaxSteps = cmp.Or(role.Temperature, base.Temperature), cmp.Or(role.MaxSteps, base.MaxSteps)
		if role.Model != "" {
			var err error
			if a.Models, err = c.Models(role.Model); err != nil {
				return nil, fmt.Errorf("the model of %s: %w", role.Key, err)
			}
		}
		agents = append(agents, &a)
	}
	if agents == nil {
		agents = append(agents, &base)
	}
	return agents, nil
}
