package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gateway/internal/store"
	"gateway/internal/web"
)

func init() {
	cmd := &cobra.Command{
		Use:     "usage",
		GroupID: runningGroup,
		Short:   "Show the tokens that models have used, by day, person and agent",
		Example: "  gateway usage\n  gateway usage --days 1 --json",
	}
	days := cmd.Flags().Int("days", web.UsageDays, "how many UTC days to show, with today")
	fetch := func(daemon *web.Client, ctx context.Context) ([]store.Usage, error) { return daemon.Usage(ctx, *days) }
	root.AddCommand(listing(cmd, fetch, printUsage))
}

func printUsage(w io.Writer, list []store.Usage) {
	total := 0
	printTable(w, list, "No tokens have been used in that time.",
		"DAY\tCHANNEL\tPERSON\tAGENT\tIN\tCACHED\tOUT\tTOTAL", func(u store.Usage) []string {
			total += u.Total()
			return []string{
				u.Day, u.Channel, u.Person, u.Agent,
				fmt.Sprint(u.Input), fmt.Sprint(u.Cached), fmt.Sprint(u.Output), fmt.Sprint(u.Total()),
			}
		})
	if len(list) > 0 {
		fmt.Fprintf(w, "%s in all.\n", count(total, "token"))
	}
}
