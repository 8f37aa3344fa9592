package main

import (
	"bufio"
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

// withDaemon makes a command's body of one that needs the running daemon.
func withDaemon(run func(cmd *cobra.Command, daemon *web.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		daemon, err := connect()
		if err != nil {
			return err
		}
		return run(cmd, daemon, args)
	}
}

// listing completes a command that fetches something and prints it, with --json as it came.
func listing[T any](cmd *cobra.Command, fetch func(*cobra.Command, *web.Client) (T, error), show func(io.Writer, T)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.Args = argsAsInUse
	cmd.RunE = withDaemon(func(cmd *cobra.Command, daemon *web.Client, _ []string) error {
		v, err := fetch(cmd, daemon)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), v)
		}
		text := bufio.NewWriterSize(cmd.OutOrStdout(), 32<<10)
		show(text, v)
		return text.Flush()
	})
	return cmd
}
