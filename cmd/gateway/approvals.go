package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/web"
)

func init() {
	list := listing(&cobra.Command{
		Use:     "list",
		Short:   "List the requests that wait, the most urgent first",
		Example: "  gateway approvals list\n  gateway approvals list --json | jq -r '.[].request_id'",
	}, (*web.Client).Pending, printPending)

	approve := &cobra.Command{
		Use:     "approve ID",
		Short:   "Let a request run",
		Example: "  gateway approvals approve apr-1a2b3c4d\n  gateway approvals approve apr-1a2b3c4d --task",
		Args:    argsAsInUse,
	}
	hour := approve.Flags().Bool("hour", false, "also let the requester repeat this exact command for an hour")
	task := approve.Flags().Bool("task", false, "also let the rest of its task's sandboxed commands and file changes run")
	override := approve.Flags().Bool("override", false, "approve in the place of a quorum, or of the people that the config names; the record says so")
	approve.MarkFlagsMutuallyExclusive("hour", "task")
	approve.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
		return resolveRequest(ctx, daemon, web.Resolution{
			RequestID: args[0], Approved: true, Task: *task, Override: *override, AllowAlways: *hour, ScopeToArgs: *hour,
		})
	})

	deny := &cobra.Command{
		Use:     "deny ID",
		Short:   "Refuse a request",
		Example: `  gateway approvals deny apr-1a2b3c4d --reason "not during the release"`,
		Args:    argsAsInUse,
	}
	reason := deny.Flags().String("reason", "", "tell the requester this `TEXT`")
	deny.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
		return resolveRequest(ctx, daemon, web.Resolution{RequestID: args[0], Reason: *reason})
	})
	addFamily(runningGroup, "approvals", "List and decide the requests that wait for approval", list, approve, deny)
}

func resolveRequest(ctx context.Context, daemon *web.Client, answer web.Resolution) error {
	resolved, err := daemon.Resolve(ctx, answer)
	if err != nil {
		return fmt.Errorf("%s: %w", inert(answer.RequestID), err)
	}
	fmt.Printf("%s: %s\n", resolved.RequestID, inert(resolved.Status))
	printQuoted(os.Stdout, resolved.Command)
	return nil
}

func printPending(w io.Writer, pending []web.Pending) {
	if len(pending) == 0 {
		fmt.Fprintln(w, "No request waits for approval.")
	}
	for i, p := range pending {
		if i > 0 {
			fmt.Fprintln(w)
		}
		c := p.Context
		fmt.Fprintf(w, "%s  %s left  from %s on %s\n", p.RequestID, roughly(time.Until(c.Deadline)), inert(c.Requester), inert(c.Where))
		printQuoted(w, c.Command)
		for _, fact := range [][2]string{
			{"question", c.Question}, {"the model says", c.Reason}, {"host", c.Host}, {"folder", c.Folder},
			{"confinement", c.Confinement}, {"hosts", strings.Join(c.Hosts, ", ")}, {"quorum", p.Progress},
		} {
			if fact[1] != "" {
				fmt.Fprintf(w, "  %s: %s\n", fact[0], inert(strings.Join(strings.Fields(fact[1]), " ")))
			}
		}
	}
}
