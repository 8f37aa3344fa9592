package main

import (
	"bufio"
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
