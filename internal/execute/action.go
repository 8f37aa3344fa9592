package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/shell"
)

const (
	maxCommand = 16 << 10
	rejected   = "Tool arguments rejected: "
)

// check turns a call into the action that it stands for. Its error is for the model.
func (t *turn) check(ctx context.Context, c llm.Call) (agent.Tool, store.Action, error) {
	tool, ok := t.agent.Tool(c.Name)
	action := store.Action{Tool: c.Name, Arguments: c.Arguments, Risk: tool.RiskOf(c.Arguments).String()}
	if !ok {
		return tool, action, fmt.Errorf("there is no tool named %q here", c.Name)
	}
	err := errors.New("they were cut off, or are not JSON; nothing was run")
	if !c.Truncated {
		err = tool.Check(c.Arguments)
	}
	if err == nil && tool.Run == nil && c.Name != agent.SendFile {
		err = t.describeCommand(tool, &action)
	}
	if err != nil {
		return tool, action, fmt.Errorf("%s%w", rejected, err)
	}
	return tool, action, t.hook(ctx, tools.Event{Kind: tools.BeforeTool, Tool: tool.Name, Arguments: json.RawMessage(c.Arguments)})
}

// describeCommand fills in what a command tool's arguments ask for.
func (t *turn) describeCommand(tool agent.Tool, a *store.Action) (err error) {
	var args agent.CommandArguments
	if err := json.Unmarshal([]byte(a.Arguments), &args); err != nil {
		return err
	}
	a.WantsUnconfined, a.WantsReadOnly = args.Unconfined, args.ReadOnly
	switch {
	case tool.Source == agent.NamedSource:
		c := t.channel.Command(tool.Name)
		a.Named, a.Script, a.Args, a.Timeout, a.Detach, args.Cwd = true, c.Shown, args.Args, c.Timeout, c.Detach, c.Dir
	case tool.Name == agent.ExecuteCode:
		a.Script = shell.Quote("python3", "-c", args.Code)
	default:
		a.Script = args.Command
	}
	if args.Timeout > 0 {
		a.Timeout = max(time.Duration(min(args.Timeout, 1e6)*float64(time.Second)), time.Millisecond)
	}
	switch text := a.Script + strings.Join(a.Args, " "); {
	case len(text) > maxCommand:
		return errors.New("the command is over the limit of 16 KiB; put it in a file, and run that")
	case strings.TrimSpace(a.Script) == "":
		return errors.New("the command is empty")
	case strings.ContainsRune(text+args.Cwd, 0):
		return errors.New("a command cannot hold a NUL character")
	}
	a.Dir, err = StartingFolder(t.router.Config, t.channel, args.Cwd)
	return err
}

// StartingFolder resolves where a command starts, so that a card shows the
// real place. In an environment, that is for the environment to do.
func StartingFolder(cfg *config.Config, ch *config.Channel, cwd string) (string, error) {
	const longest = 200 // a card shows no more
	if ch.Environment == nil {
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
