package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/channels"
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
	cmd.Args = cobra.NoArgs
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

// addFamily adds a command that only holds others, and refuses a misspelt one.
func addFamily(name, short string, members ...*cobra.Command) {
	family := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	family.AddCommand(members...)
	root.AddCommand(family)
}

// argsAsInUse wants as many arguments as the command's Use names, and shows that line otherwise.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	if len(args) != strings.Count(cmd.Use, " ") {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

// inert keeps other people's text from steering the terminal, or posing as further lines or columns.
func inert(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(channels.Visible(text), "\n", `\n`), "\t", `\t`)
}

// printRows prints a table under a header, whose names are set apart by tabs.
func printRows(w io.Writer, header string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = inert(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}

// roughly writes a span of time to the second, or past an hour to the minute.
func roughly(d time.Duration) string {
	if d > time.Hour {
		return approval.Duration(d.Round(time.Minute))
	}
	return approval.Duration(max(d, 0).Round(time.Second))
}
