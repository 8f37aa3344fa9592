package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gateway/channels"
	"gateway/internal/web"
)

func init() {
	root.AddCommand(listing(&cobra.Command{
		Use:     "status",
		GroupID: runningGroup,
		Short:   "Show how the running daemon and its channels stand",
		Long: `Show how the running daemon and its channels stand, and how the last reload
went. It works while the config file is invalid, and exits with 1 if no daemon runs.`,
		Example: "  gateway status\n  gateway status --json | jq '.channels[] | {name, state}'",
	}, (*web.Client).Status, printStatus))
}

func printStatus(w io.Writer, s web.Status) {
	row := func(label, value string) {
		fmt.Fprintf(w, "  %-14s %s\n", label+":", strings.ReplaceAll(channels.Visible(value), "\n", "\n"+strings.Repeat(" ", 17)))
	}
	fmt.Fprintf(w, "gateway %s, process %d, up %s\n", s.Version, s.PID, roughly(time.Since(s.Started)))
	for _, problem := range s.Problems {
		row("NOT READY", problem)
	}
	for _, item := range s.Stuck {
		row("STUCK", fmt.Sprintf("%s %s, for %s: %s\n%s", item.Kind, item.Name, roughly(time.Since(item.Since)), item.Cause, item.Remedy))
	}
	row("config", cmp.Or(s.Config, "no file"))
	row("last reload", s.Reload.Outcome())
	row("state", s.StateDir)
	row("console", cmp.Or(s.Console, "not served"))
	if len(s.Hooks) > 0 {
		row("hooks", strings.Join(s.Hooks, ", "))
	}
	if s.Servers > 0 {
		row("servers", fmt.Sprintf("%d in the config; `gateway servers check` tries them", s.Servers))
	}
	row("work", fmt.Sprintf("%d running, %d queued, %d awaiting approval, %d to send", s.Backlog.Running, s.Backlog.Queued, s.Backlog.Pending, s.Backlog.Outgoing))
	fmt.Fprintln(w)
	for _, ch := range s.Channels {
		fmt.Fprintf(w, "%s (%s): %s for %s\n", ch.Name, ch.Platform, ch.State, roughly(time.Since(ch.Since)))
		if ch.Bot != "" {
			row("bot", inert(ch.Bot))
		}
		if ch.LastError != "" {
			row("last error", ch.LastError)
		}
		for i, who := range ch.Admitted {
			ch.Admitted[i] = inert(who)
		}
		printSummary(w, ch.Summary)
	}
}
