package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/agent"
	"gateway/internal/agent/pii"
	"gateway/internal/tools"
	"gateway/internal/tools/files"
	"gateway/shell"
)

// maxCommand is the longest command, and the longest arguments or diff that a person is asked about.
const maxCommand = 16 << 10

// BadArguments begins the refusal of a call whose arguments cannot be used.
const BadArguments = "Tool arguments rejected: "

const runCodeVariable = `python3 -c 'exec(compile(__import__("os").environ.pop("GATEWAY_CODE"), "<string>", "exec"))'`

// check refuses a call that is not well formed, or that a plugin objects to.
func (a *attempt) check(ctx context.Context) error {
	if a.Command == nil {
		var arguments string
		a.reason, arguments = a.splitReason()
		if err := a.Tool.Check(arguments); err != nil {
			return a.reject(BadArguments + err.Error())
		}
		if mark := a.standIn(arguments); mark != "" {
			return a.reject(fmt.Sprintf("Not run: it holds a secret, or the mark %s that hides one, so it would not do what was meant. "+
				"Leave that text out. To change a file that has a secret in it, edit only the other lines.", mark))
		}
	}
	if a.Request != nil {
		return nil // the plugins have seen it
	}
	if err := a.hook(ctx, tools.BeforeTool, ""); err != nil && ctx.Err() == nil {
		return a.reject(err.Error())
	}
	return ctx.Err()
}

// standIn returns the mark, if the arguments have one, that masking or redaction has put in place of
// other text. What people and models write is masked before it is stored, so the true bytes are gone.
func (a *attempt) standIn(arguments string) string {
	if strings.Contains(arguments, secret.Masked) {
		return secret.Masked
	}
	if settings := a.Held.Config.Agent(a.Source.Agent); settings != nil && settings.RedactPII {
		return pii.MarkIn(arguments)
	}
	return ""
}

func (a *attempt) hook(ctx context.Context, kind tools.HookKind, text string) error {
	return a.Held.Tools.Hook(ctx, tools.Event{
		Kind: kind, Agent: a.Source.Agent, Channel: a.Source.Channel, User: a.Source.From.ID,
		Tool: a.Tool.Name, Arguments: json.RawMessage(a.Mask.Mask(a.Arguments)), Text: text,
	})
}

// describe works out what the call would do under p's policy: the call that policy
// judges, and for a command the real bytes that would run.
func (a *attempt) describe(p *plan) error {
	risk := a.Tool.RiskOf(a.Arguments)
	p.call = approval.Call{Names: a.Tool.Names(), Dangerous: risk != tools.Safe}
	p.request = approval.Request{
		Kind: approval.ToolCall, Turn: a.Turn, CallIndex: a.Index, Source: a.Source,
		Action: approval.Action{Tool: a.Tool.ModelName, Arguments: a.Mask.Mask(a.Arguments), Risk: risk.String(), Reason: a.reason},
	}
	if a.Tool.Run != nil {
		a.preview(p)
		return nil
	}
	var args agent.CommandArguments
	if a.Tool.Source != agent.NamedSource { // whose params may have any names
		if err := json.Unmarshal([]byte(a.Arguments), &args); err != nil {
			return err
		}
		p.call.Routine = a.ByModel && !files.NamesSecret(args.Command+args.Code)
	}
	p.request.Kind, p.call.Unconfined, p.call.ReadOnly = approval.Command, args.Unconfined, args.ReadOnly
	if a.Command != nil {
		p.command, p.call.Script, p.call.Dir = *a.Command, args.Command, a.Command.Dir
	} else if err := a.describeCommand(p, args); err != nil {
		return err
	}
	var err error
	p.wanted, err = Wanted(args.Hosts, p.call.Script, p.command.Args)
	return err
}

func (a *attempt) describeCommand(p *plan, args agent.CommandArguments) (err error) {
	cfg, ch := p.policy.Config, p.policy.Channel
	c := shell.Command{Script: args.Command, Timeout: p.timeLimit(args.Background)}
	switch {
	case a.Tool.Source == agent.NamedSource:
		c, err = a.describeNamed(p)
		args.Cwd = c.Dir
	case a.Tool.Name == agent.ExecuteCode:
		c.Script = shell.Quote("python3", "-c", args.Code)
	default:
		err = a.chooseServers(p, args.On, args.Rolling)
	}
	if err != nil {
		return err
	}
	if p.call.Script = c.Script; c.Script == "" && p.call.Named != nil { // the servers have the script
		p.call.Script = p.call.Named.Shown
	}
	if args.Timeout > 0 {
		p.cut = args.Timeout > c.Timeout.Seconds()
		c.Timeout = min(c.Timeout, max(time.Duration(min(args.Timeout, 1e6)*float64(time.Second)), time.Millisecond))
	}
	switch text := c.Script + strings.Join(c.Args, " "); {
	case len(text) > maxCommand:
		return errors.New("the command is over the limit of 16 KiB; put it in a file, and run that")
	case strings.TrimSpace(p.call.Script) == "":
		return errors.New("the command is empty")
	case strings.ContainsRune(text+args.Cwd, 0):
		return errors.New("a command cannot hold a NUL character")
	}
	_ = os.MkdirAll(cfg.Gateway.Workspace, 0o700) // it may have been deleted; a failure shows next
	c.Dir, err = StartingFolder(cfg, ch, p.call, args.Cwd)
	p.command, p.call.Dir = c, c.Dir
	if args.Code != "" { // the same, but not in an argument list, which every user can read
		p.command.Script, p.command.Env = runCodeVariable, []string{"GATEWAY_CODE=" + args.Code}
	}
	return err
}

// timeLimit notes whether the call is a job, and returns the channel's limit for it.
// A terminal has nobody to hand a job to, so there it only gets the longer time.
func (p *plan) timeLimit(background bool) time.Duration {
	ch := p.policy.Channel
	if p.call.Background = background && ch.Platform.Name != config.Terminal; background {
		return ch.Shell.JobTimeout
	}
	return ch.Shell.Timeout
}

// StartingFolder resolves where a command starts, so that a card shows the
// real place. An environment or a server does that for itself.
func StartingFolder(cfg *config.Config, ch *config.Channel, call approval.Call, cwd string) (string, error) {
	const longest = 200 // a card shows no more
	if ch.Environment == nil && len(call.Servers) == 0 {
		if !filepath.IsAbs(cwd) {
			cwd = filepath.Join(cfg.Gateway.Workspace, cwd)
		}
		if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
			return cwd, fmt.Errorf("there is no folder %s to start in", cwd)
		}
		if target, err := filepath.EvalSymlinks(cwd); err == nil {
			cwd = target
		}
	}
	if len(cwd) > longest {
		return cwd, fmt.Errorf("the folder's path is over %d bytes; start higher up, and cd in the command", longest)
	}
	return cwd, nil
}
