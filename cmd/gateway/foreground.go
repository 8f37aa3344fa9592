package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"gateway/channels/all"
	"gateway/channels/terminal"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app/foreground"
	"gateway/internal/app/workflow"
	"gateway/internal/telemetry/logging"
	"gateway/shell/target"
)

const (
	exitDenied      = 77 // EX_NOPERM
	exitInterrupted = 130
)

// invocation is what the commands that work without the daemon share.
type invocation struct {
	options     config.Options
	cast        foreground.Cast
	verbose     bool
	channelName string // one of the daemon's, in place of the terminal

	// These are set by load.
	config   *config.Config
	terminal *terminal.Terminal
	channel  *config.Channel
	mask     secret.Masker
	log      *zap.Logger
}

// withAgentFlags gives cmd the flags of `run` and `chat`.
func withAgentFlags(cmd *cobra.Command) *invocation {
	f, flags := withToolFlags(cmd), cmd.Flags()
	flags.StringVar(&f.cast.Agent, "agent", "", "answer with the agent `NAME`, of the config or of .gateway/agents/NAME.md")
	flags.StringVar(&f.options.Model, "model", "", "use this `MODEL`, such as "+config.DefaultModel+" or ollama/qwen3")
	flags.StringSliceVar(&f.cast.Tools, "tools", nil, "add these `TOOLS`: names, MCP servers or Python files, between commas")
	flags.BoolVar(&f.cast.NoTools, "no-tools", false, "use no tools but those that are named: no discovered ones, and no shell")
	flags.BoolVar(&f.options.SkipApproval, "dangerously-skip-approval", false, "run dangerous tools unasked; rules and the sandbox still hold")
	f.computeFlag(cmd)
	seed := flags.Int("seed", 0, "ask the model for repeatable answers, with this `NUMBER`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log each step")
	cmd.PreRun = func(*cobra.Command, []string) {
		if flags.Changed("seed") {
			f.options.Seed = seed
		}
	}
	return f
}

// withToolFlags gives cmd the flags that say which tools may be loaded.
func withToolFlags(cmd *cobra.Command) *invocation {
	f, flags := &invocation{options: config.Options{Interactive: true}}, cmd.Flags()
	flags.BoolVar(&f.options.AllowLocalTools, "allow-local-tools", false, "load the project's Python tools, and trust its config")
	flags.BoolVar(&f.options.NoPlugins, "pure", false, "load no plugins")
	flags.BoolVar(&f.options.NoPlugins, "no-plugins", false, "the same as --pure")
	return f
}

func (f *invocation) computeFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.options.Compute, "compute", "", "run commands on this `BACKEND`: "+strings.Join(target.Backends(), ", "))
}

// withConfig returns a RunE that loads the config, and then calls run. A closed terminal ends its context.
func (f *invocation) withConfig(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		if err := f.load(); err != nil {
			if f.options.Interactive && cmd.Flags().Lookup("channel") != nil {
				f.note("This read the config as `gateway run` does. To read it as the daemon does, pass --channel NAME.")
			}
			return f.exit(ctx, err)
		}
		return f.exit(ctx, run(ctx, args))
	}
}

func (f *invocation) load() (err error) {
	// A write to a closed pipe must fail, not kill the process before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	f.terminal = terminal.Open(os.Stdin, os.Stdout, os.Stderr)
	f.options.File, f.options.Platforms = *configFile, all.Platforms.Config()
	f.options.Interactive = f.options.Interactive && f.channelName == ""
	var findings config.Findings
	if f.config, findings = config.Load(f.options); f.config != nil {
		f.mask.Add(f.config.Secrets...)
	}
	if err := f.report(findings, "the config"); err != nil {
		return err
	}
	if f.verbose {
		f.log = logging.New(os.Stderr, zap.InfoLevel, &f.mask)
	} else {
		// What fails a turn is in its reply, and need not be said twice.
		onlyWarnings := zap.LevelEnablerFunc(func(l zapcore.Level) bool { return l == zap.WarnLevel })
		f.log = logging.New(os.Stderr, zap.WarnLevel, &f.mask).WithOptions(zap.IncreaseLevel(onlyWarnings))
	}
	if f.channel = f.config.Terminal; f.channelName != "" {
		f.channel, err = f.config.FindChannel(f.channelName)
	}
	return cmp.Or(f.config.SetUpClients(), err)
}

// report shows findings, and fails if any is an error.
func (f *invocation) report(findings config.Findings, what string) error {
	for _, finding := range findings {
		f.note(finding.String())
	}
	if findings.Err() != nil {
		return exitError{exitConfig, fmt.Errorf("%s is invalid, so nothing was run", what)}
	}
	return nil
}

func (f *invocation) note(text string) { f.terminal.Note(f.mask.Mask(text)) }

func (f *invocation) validateEnvironment() error {
	return f.report(target.Validate(f.channel), "the environment")
}

func (f *invocation) open(ctx context.Context) (*foreground.Host, error) {
	if err := f.validateEnvironment(); err != nil {
		return nil, err
	}
	if err := f.loadRole(); err != nil {
		return nil, err
	}
	f.library() // for its warnings
	f.cast.Models = f.models
	return foreground.Open(ctx, foreground.Options{Config: f.config, Terminal: f.terminal, Log: f.log, Mask: &f.mask, Cast: f.cast})
}

// loadRole reads the file of the agent that --agent names, unless the config has an agent of that name.
func (f *invocation) loadRole() error {
	name := f.cast.Agent
	if name == "" || f.cast.Plan != nil || f.config.Agent(name) != nil {
		return nil
	}
	var findings config.Findings
	if path := workflow.AgentFiles(f.config)[name]; path != "" {
		f.cast.Role, findings = workflow.LoadAgent(path, name)
	}
	return f.report(findings, "the agent's file")
}

// models resolves a model that a file names, as if it were given with --model. The real flag and GATEWAY_MODEL come first.
func (f *invocation) models(name string) ([]config.Model, error) {
	cfg, options := f.config, f.options
	if options.Model == "" && cfg.Getenv("MODEL") == "" {
		var findings config.Findings
		options.Model = name
		if cfg, findings = config.Load(options); cfg == nil {
			return nil, errors.New(strings.ReplaceAll(findings.Err().Error(), "--model", name))
		}
		f.mask.Add(cfg.Secrets...)
	}
	if a := cfg.Agent(f.cast.Agent); a != nil {
		return a.Models, nil
	}
	return cfg.Agents[0].Models, nil
}

// exit shows err, and returns the exit code that stands for it.
func (f *invocation) exit(ctx context.Context, err error) error {
	if err == nil {
		if err = f.terminal.Err(); err == nil {
			return nil
		}
	}
	exit, ok := errors.AsType[exitError](err)
	switch {
	case ok:
	case ctx.Err() != nil, errors.Is(err, context.Canceled):
		f.terminal.Interrupted()
		exit = exitError{exitInterrupted, errors.New("interrupted")}
	case errors.Is(err, workflow.ErrDenied):
		exit = exitError{exitDenied, err}
	default:
		exit = exitError{1, err}
	}
	if exit.err != nil {
		f.note("gateway: " + exit.err.Error())
	}
	return exitError{code: exit.code}
}

// scratch returns a temporary folder. It stands in for a workspace that the
// daemon has yet to make, perhaps as another user.
func (f *invocation) scratch(ctx context.Context) (*foreground.Scratch, error) {
	scratch, err := foreground.NewScratch(ctx, f.config, f.channel, f.log)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(f.config.Gateway.Workspace); err != nil {
		if dir, err := os.MkdirTemp(scratch.Places.Dir, "workspace"); err == nil {
			f.config.Gateway.Workspace = dir
		}
	}
	return scratch, nil
}
