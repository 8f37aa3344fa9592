package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/app/foreground"
	"gateway/internal/app/generation"
	"gateway/shell"
	"gateway/shell/target"
)

const (
	checkScript  = `echo "running as $(id -un 2>/dev/null || id -u) in $PWD, on $(uname -sm)"`
	checkTimeout = time.Minute
)

func init() {
	check := &cobra.Command{
		Use:   "check",
		Short: "Make the environment, run one command in it, and remove it",
		Long: `Make the environment that run and chat use, or with --channel the one of that
channel. It installs the packages, runs the setup and one harmless command, and
removes the environment again. A vendor bills for that time.`,
		Example: "  gateway env check\n  gateway env check --compute e2b\n  gateway env check --channel slack --verbose",
		Args:    argsAsInUse,
	}
	f := &invocation{level: zap.WarnLevel}
	f.computeFlag(check)
	check.Flags().BoolVar(&f.options.AllowLocalTools, "allow-local-tools", false, "trust an environment file that was merely found")
	channel := check.Flags().String("channel", "", "check the daemon's environment on channel `NAME`")
	verbose := check.Flags().BoolP("verbose", "v", false, "log what each step prints")
	check.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.options.Interactive = *channel == ""; *verbose {
			f.level = zap.InfoLevel
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		return f.exit(ctx, f.checkEnvironment(ctx, *channel))
	}
	addFamily(setUpGroup, "env", "Try the environment that commands run in", check)
}

func (f *invocation) checkEnvironment(ctx context.Context, channel string) error {
	if err := f.load(); err != nil {
		return err
	}
	ch, err := f.channel(channel)
	if err == nil {
		err = f.validateEnvironment(ch)
	}
	if err != nil {
		return err
	}
	scratch, err := foreground.NewScratch(ctx, f.config, ch, f.log)
	if err != nil {
		return err
	}
	defer scratch.Close()
	f.borrowWorkspace(scratch)

	began, pool := time.Now(), target.NewPool(scratch.Places)
	progress := func(step string) { f.note(fmt.Sprintf("%6.1fs  %s", time.Since(began).Seconds(), step)) }
	policy := approval.Policy{Config: f.config, Channel: ch, Machine: generation.Machine(false)}
	progress("checking " + policy.Confinement(shell.Confined))
	err = f.tryCommand(ctx, pool, ch, progress)

	progress("tearing down")
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
	defer cancel()
	if err = errors.Join(err, pool.Close(closing)); err == nil {
		progress("the environment works")
	}
	return err
}

func (f *invocation) tryCommand(ctx context.Context, pool *target.Pool, ch *config.Channel, progress func(string)) error {
	shown := f.terminal.Output()
	defer shown.Close()
	masked := f.mask.Writer(shown)
	defer masked.Close()
	runner, err := pool.Prepare(ctx, target.Target{Config: f.config, Channel: ch, Agent: f.config.Agents[0].Key}, progress)
	if err != nil {
		return err
	}
	defer runner.Close()
	exit, err := runner.Run(ctx, shell.Command{Script: checkScript, Timeout: checkTimeout, Mode: shell.Confined, Output: masked})
	switch {
	case err != nil, exit.Stopped:
		return cmp.Or(err, context.Canceled)
	case exit.TimedOut:
		return fmt.Errorf("the environment was made, but a trivial command did not end within %s", checkTimeout)
	case exit.Code != 0:
		return fmt.Errorf("the environment was made, but a trivial command ended with exit code %d", exit.Code)
	}
	return nil
}
