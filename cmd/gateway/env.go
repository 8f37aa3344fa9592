package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/config"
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
	f := &invocation{options: config.Options{Interactive: true}}
	f.computeFlag(check)
	check.Flags().BoolVar(&f.options.AllowLocalTools, "allow-local-tools", false, "trust an environment file that was merely found")
	check.Flags().StringVar(&f.channelName, "channel", "", "check the daemon's environment on channel `NAME`")
	check.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log what each step prints")
	check.RunE = f.withConfig(f.checkEnvironment)
	addFamily(setUpGroup, "env", "Try the environment that commands run in", check)
}

func (f *invocation) checkEnvironment(ctx context.Context, _ []string) error {
	if err := f.validateEnvironment(); err != nil {
		return err
	}
	scratch, err := f.scratch(ctx)
	if err != nil {
		return err
	}
	defer scratch.Close()

	began, pool := time.Now(), target.NewPool(scratch.Places)
	progress := func(step string) { f.note(fmt.Sprintf("%6.1fs  %s", time.Since(began).Seconds(), step)) }
	policy := approval.Policy{Config: f.config, Channel: f.channel, Machine: generation.Machine(false)}
	progress("checking " + policy.Confinement(shell.Confined))
	err = f.tryCommand(ctx, pool, progress)

	progress("tearing down")
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
	defer cancel()
	if err = errors.Join(err, pool.Close(closing)); err == nil {
		progress("the environment works")
	}
	return err
}

func (f *invocation) tryCommand(ctx context.Context, pool *target.Pool, progress func(string)) error {
	shown := f.terminal.Output()
	defer shown.Close()
	masked := f.mask.Writer(shown)
	defer masked.Close()
	runner, err := pool.Prepare(ctx, target.Target{Config: f.config, Channel: f.channel, Agent: f.config.Agents[0].Key}, progress)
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
