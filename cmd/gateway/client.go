package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/web"
)

// connect finds the running daemon. It needs only the state folder, so neither
// a valid config nor the variables that the config names.
func connect() (*web.Client, error) {
	dir, err := config.StateDir(configOptions())
	if err != nil {
		return nil, err
	}
	return web.Dial(dir)
}

// withDaemon returns a RunE that connects to the running daemon, and then calls run.
func withDaemon(run func(ctx context.Context, daemon *web.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		daemon, err := connect()
		if err != nil {
			return err
		}
		return run(cmd.Context(), daemon, args)
	}
}

// listing completes a command that fetches something and prints it, with --json as it came.
func listing[T any](cmd *cobra.Command, fetch func(*web.Client, context.Context) (T, error), show func(io.Writer, T)) *cobra.Command {
	output := withOutput(cmd, show)
	cmd.Args = argsAsInUse
	cmd.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
		v, err := fetch(daemon, ctx)
		if err != nil {
			return err
		}
		return output(v)
	})
	return cmd
}
