package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
)

func printFindings(w io.Writer, findings config.Findings) {
	for _, f := range findings {
		fmt.Fprintln(w, f)
	}
}

// withOutput gives cmd the flag --json, and returns what prints its result: as JSON, or else with show.
func withOutput[T any](cmd *cobra.Command, show func(io.Writer, T)) func(T) error {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return func(result T) error {
		if *asJSON {
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(result)
		}
		text := bufio.NewWriterSize(os.Stdout, 32<<10)
		show(text, result)
		return text.Flush()
	}
}

// printTable prints a row for each item under a header, whose names are set apart by tabs.
// With no items it prints the sentence none in its place, unless that is empty.
func printTable[T any](w io.Writer, items []T, none, header string, row func(T) []string) {
	if len(items) == 0 && none != "" {
		fmt.Fprintln(w, none)
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = inert(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
}

func orDash(cell string) string { return cmp.Or(cell, "-") }

// inert keeps other people's text from steering the terminal, or posing as further lines or columns.
func inert(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(channels.Visible(text), "\n", `\n`), "\t", `\t`)
}

// roughly writes a span of time to the second, or past an hour to the minute.
func roughly(d time.Duration) string {
	if d > time.Hour {
		return approval.Duration(d.Round(time.Minute))
	}
	return approval.Duration(max(d, 0).Round(time.Second))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// printQuoted marks each line of a command, so that none can pose as ours.
func printQuoted(w io.Writer, command string) {
	for line := range strings.SplitSeq(command, "\n") {
		fmt.Fprintln(w, "  │", inert(line))
	}
}
