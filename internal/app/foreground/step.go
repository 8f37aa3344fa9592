package foreground

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/tools"
	"gateway/shell"
	"gateway/shell/target"
)

// Output is where a workflow's commands print.
func (h *Host) Output() io.WriteCloser { return h.terminal.Output() }

// Run runs a workflow's own command. The opt-in stands for its approval, so it
// meets policy as under auto-approval: rules, plugins and the safe preset still hold.
func (h *Host) Run(ctx context.Context, c shell.Command, spelt string) (shell.Exit, error) {
	if err := h.veto(ctx, spelt, c.Dir); err != nil {
		return shell.Exit{}, err
	}
	cfg := h.core.Routers.Newest().Config
	consented := *cfg
	if consented.Switches.ToolSafety != config.SafetyBlock {
		consented.Switches.ToolSafety = config.SafetyOff
	}
	policy := approval.Policy{Config: &consented, Channel: h.channel, Host: h.machine}
	operator := approval.Asker{Person: approval.Person{ID: config.Operator, Standing: approval.Admitted}, Direct: true}
	verdict := policy.Judge(operator, approval.Call{Names: []string{agent.ExecuteCommand}, Dangerous: true, Script: spelt, Dir: c.Dir}, nil, time.Now())
	switch verdict.Outcome {
	case approval.Deny:
		return shell.Exit{}, denial("not allowed: " + verdict.Why)
	case approval.Ask:
		if err := h.confirm(ctx, "Run this command?", spelt,
			channels.Field{Label: "Asked since", Value: verdict.Why}, channels.Field{Label: "Confinement", Value: policy.Confinement(verdict.Mode)}); err != nil {
			return shell.Exit{}, err
		}
	}

	masked := h.core.Mask.Writer(c.Output)
	defer masked.Close()
	c.Mode, c.Output = verdict.Mode, masked
	runner, err := h.core.Places.Prepare(ctx, target.Target{Config: cfg, Channel: h.channel, Agent: h.agent}, h.Note)
	if err != nil {
		return shell.Exit{}, err
	}
	defer runner.Close()
	return runner.Run(ctx, c)
}

// veto shows a command to the plugins, as a call of the shell tool.
func (h *Host) veto(ctx context.Context, script, dir string) error {
	arguments, err := json.Marshal(agent.CommandArguments{Command: script, Cwd: dir})
	if err != nil {
		return err
	}
	err = h.core.Routers.Newest().Tools.Hook(ctx, tools.Event{
		Kind: tools.BeforeTool, Channel: h.channel.Name, User: config.Operator, Tool: agent.ExecuteCommand, Arguments: arguments,
	})
	if err != nil && ctx.Err() == nil {
		return denial(err.Error())
	}
	return err
}

// Confirm asks about a workflow's approve step.
func (h *Host) Confirm(ctx context.Context, description, risk string) error {
	return h.confirm(ctx, "Go on with the workflow?", description, channels.Field{Label: "Risk", Value: risk})
}

func (h *Host) confirm(ctx context.Context, title, subject string, fields ...channels.Field) error {
	choice, err := h.terminal.Ask(ctx, channels.Card{Title: title, Command: channels.Visible(h.core.Mask.Mask(subject)), Fields: fields})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return denial("nobody approved it in time")
	case errors.Is(err, context.Canceled):
		return err
	case err != nil:
		return denial("it needs approval, and " + err.Error() + "; run the workflow in one")
	case choice != channels.Approve:
		return denial("it needs approval and was denied")
	}
	return nil
}
