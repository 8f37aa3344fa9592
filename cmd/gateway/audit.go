package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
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
		RunE: withDaemon(func(cmd *cobra.Command, daemon *web.Client, _ []string) error {
			return daemon.ExportAudit(cmd.Context(), cmd.OutOrStdout())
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
	return listing(cmd, func(cmd *cobra.Command, daemon *web.Client) ([]store.AuditEntry, error) {
		query := url.Values{}
		for name, value := range filters {
			query.Set(name, *value)
		}
		entries, err := daemon.Audit(cmd.Context(), query)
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
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withDaemon(func(cmd *cobra.Command, daemon *web.Client, _ []string) error {
		v, err := daemon.VerifyAudit(cmd.Context())
		switch {
		case err != nil:
		case *asJSON:
			err = printJSON(cmd.OutOrStdout(), v)
		case v.OK && v.HeadSeq == 0:
			fmt.Fprintln(cmd.OutOrStdout(), "The audit log is empty.")
		case v.OK:
			fmt.Fprintf(cmd.OutOrStdout(), "The chain holds from entry %d to %d. Its head is %s.\n", v.PrunedSeq+1, v.HeadSeq, v.HeadHash)
		}
		if err == nil && !v.OK {
			return errors.New(v.Problem)
		}
		return err
	})
	return cmd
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
	cmd.RunE = withDaemon(func(cmd *cobra.Command, daemon *web.Client, _ []string) error {
		pruned, err := daemon.PruneAudit(cmd.Context(), *before)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Removed %s from before %s.\n", count(int(pruned.Removed), "record"), pruned.Before.Local().Format(time.DateTime))
		}
		return err
	})
	return cmd
}
