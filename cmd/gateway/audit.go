package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/store"
	"gateway/internal/web"
)

func init() {
	export := &cobra.Command{
		Use:     "export",
		Short:   "Print every entry as a line of JSON, oldest first",
		Example: "  gateway audit export > audit.jsonl",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
			return daemon.ExportAudit(ctx, os.Stdout)
		}),
	}
	addFamily(runningGroup, "audit", "Read and check the record of requests, decisions and runs", auditListCommand(), auditVerifyCommand(), export, auditPruneCommand())
}

func auditListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the latest entries",
		Example: "  gateway audit list --since 24h --kind finished\n  gateway audit list --request apr-1a2b3c4d --json",
	}
	flags := cmd.Flags()
	filters := map[string]*string{
		"kind":       flags.String("kind", "", "only this `KIND`, such as requested, approved, denied, finished, paired or reload"),
		"channel":    flags.String("channel", "", "only this `CHANNEL`"),
		"actor":      flags.String("actor", "", "only what this user `ID` did; control stands for the token"),
		"request_id": flags.String("request", "", "only the request with this `ID`"),
		"since":      flags.String("since", "", "only from this `TIME` on: an age like 7d or 12h, or a date"),
		"before":     flags.String("before", "", "only below this `SEQ`"),
		"limit":      flags.StringP("limit", "n", "50", "at most `N` entries, up to 1000"),
	}
	return listing(cmd, func(daemon *web.Client, ctx context.Context) ([]store.AuditEntry, error) {
		query := url.Values{}
		for name, value := range filters {
			query.Set(name, *value)
		}
		entries, err := daemon.Audit(ctx, query)
		slices.Reverse(entries)
		return entries, err
	}, printAudit)
}

func printAudit(w io.Writer, entries []store.AuditEntry) {
	if len(entries) == 0 {
		fmt.Fprintln(w, "No entry matches.")
		return
	}
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{fmt.Sprint(e.Seq), e.At.Local().Format(time.DateTime), e.Kind,
			cmp.Or(e.Channel, "-"), cmp.Or(e.Actor, "-"), cmp.Or(e.Request, "-"), web.Gist(e)})
	}
	printRows(w, "SEQ\tTIME\tKIND\tCHANNEL\tACTOR\tREQUEST\tWHAT", rows)
}

func auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no entry was edited, removed or moved",
		Long: `Recompute the hash chain. It names the first entry that does not hold, and
exits with 1. Someone who can write the database could rebuild the whole chain,
so also compare the head with an "audit head" line in the daemon's log.`,
		Example: "  gateway audit verify",
		Args:    argsAsInUse,
	}
	output := withOutput(cmd, printVerified)
	cmd.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
		v, err := daemon.VerifyAudit(ctx)
		if err != nil {
			return err
		}
		if err = output(v); err == nil && !v.OK {
			return errors.New(v.Problem)
		}
		return err
	})
	return cmd
}

func printVerified(w io.Writer, v web.Verification) {
	switch {
	case v.OK && v.HeadSeq == 0:
		fmt.Fprintln(w, "The audit log is empty.")
	case v.OK:
		fmt.Fprintf(w, "The chain holds from entry %d to %d. Its head is %s.\n", v.PrunedSeq+1, v.HeadSeq, v.HeadHash)
	}
}

func auditPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Remove old entries for good; the rest still verifies",
		Example: "  gateway audit export > audit.jsonl && gateway audit prune --before 365d",
		Args:    argsAsInUse,
	}
	before := cmd.Flags().String("before", "", "remove what is older than this `TIME`: an age like 365d, or a date")
	cobra.CheckErr(cmd.MarkFlagRequired("before"))
	cmd.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
		pruned, err := daemon.PruneAudit(ctx, *before)
		if err == nil {
			fmt.Printf("Removed %s from before %s.\n", count(int(pruned.Removed), "record"), pruned.Before.Local().Format(time.DateTime))
		}
		return err
	})
	return cmd
}
