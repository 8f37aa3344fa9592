package foreground

import (
	"context"
	"errors"
	"fmt"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/app/workflow"
	"gateway/internal/tools"
)

// toolCheck finds the names that no tool answers to before the first question, so that
// each gets one plain warning, at the place where it is written.
type toolCheck struct {
	box    *tools.Box
	warn   func(string)
	warned map[workflow.Tool]bool
}

// known returns the names of wanted, without the unknown ones. A tool whose source is down stays, and is tried again.
func (c toolCheck) known(ctx context.Context, wanted []workflow.Tool) (names []string) {
	for _, t := range wanted {
		if err := c.find(ctx, t.Name); !errors.As(err, &tools.UnknownError{}) {
			names = append(names, t.Name)
		} else if !c.warned[t] {
			c.warned[t] = true
			c.warn(config.Finding{Pos: t.Pos, Severity: config.Warning, Message: err.Error()}.String())
		}
	}
	return names
}

// flagged returns the names that --tools gives. A mistake there is an error, but not one of PraisonAI's tools.
func (c toolCheck) flagged(ctx context.Context, names []string) ([]string, error) {
	var wanted []workflow.Tool
	var problems []error
	for _, name := range names {
		if isToolFile(name) {
			continue
		}
		err := c.find(ctx, name)
		if unknown, _ := errors.AsType[tools.UnknownError](err); err != nil && unknown.Nearest == "" {
			problems = append(problems, err)
		}
		wanted = append(wanted, workflow.Tool{Name: name, Pos: config.Pos{File: "--tools"}})
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("--tools: %w", errors.Join(problems...))
	}
	return c.known(ctx, wanted), nil
}

func (c toolCheck) find(ctx context.Context, name string) error {
	if agent.ChannelTool(name) {
		return nil
	}
	_, problems := c.box.Select(ctx, []string{name})
	return errors.Join(problems...)
}

// toolsOf returns the tools that the config lists for a.
func toolsOf(a config.Agent) (listed []workflow.Tool) {
	for _, name := range a.Tools {
		listed = append(listed, workflow.Tool{Name: name, Pos: a.Origin.Of("tools." + name)})
	}
	return listed
}
