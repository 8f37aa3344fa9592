package main

import (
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
	addFamily(runningGroup, "audit", "Read and check the record of requests, decisions and runs",
		auditListCommand(), auditVerifyCommand(), auditExportCommand(), auditPruneCommand())
}

const (
	sinceUsage = "only from this `TIME` on: an age like 7d or 12h, a date in UTC, or an RFC 3339 time"
	untilUsage = "only before this `TIME`; a date is included"
)

// queryOf returns the values of flags under their names in the API.
func queryOf(flags map[string]*string) url.Values {
	query := url.Values{}
	for name, value := range flags {
		query.Set(name, *value)
	}
	return query
}

func auditExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the entries as lines of JSON or as CSV, oldest first",
		Example: "  gateway audit export > audit.jsonl\n" +
			"  gateway audit export --since 2030-01-01 --until 2030-03-31 --format csv > q1.csv",
		Args: argsAsInUse,
	}
	options := map[string]*string{
		"since":  cmd.Flags().String("since", "", sinceUsage),
		"until":  cmd.Flags().String("until", "", untilUsage),
		"format": cmd.Flags().String("format", "jsonl", "the `FORMAT`: jsonl, which can be verified, or csv, for a spreadsheet"),
	}
	cmd.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
		return daemon.ExportAudit(ctx, queryOf(options), os.Stdout)
	})
	return cmd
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
		"since":      flags.String("since", "", sinceUsage),
		"until":      flags.String("until", "", untilUsage),
		"before":     flags.String("before", "", "only below this `SEQ`"),
		"limit":      flags.StringP("limit", "n", "50", "at most `N` entries, up to 1000"),
	}
	return listing(cmd, func(daemon *web.Client, ctx context.Context) ([]store.AuditEntry, error) {
		entries, err := daemon.Audit(ctx, queryOf(filters))
		slices.Reverse(entries)
		return entries, err
	}, printAudit)
}

func printAudit(w io.Writer, entries []store.AuditEntry) {
	printTable(w, entries, "No entry matches.",
		"SEQ\tTIME\tKIND\tCHANNEL\tACTOR\tREQUEST\tWHAT", func(e store.AuditEntry) []string {
			at := e.At.Local().Format(time.DateTime)
			return []string{fmt.Sprint(e.Seq), at, e.Kind, orDash(e.Channel), orDash(e.Actor), orDash(e.Request), web.Gist(e)}
		})
}

func auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that no entry was edited, removed or moved",
		Long: `Recompute the hash chain of the running gateway, or of a JSONL export, which
needs no gateway and no config. FILE may be - for standard input. It names the
first entry that does not hold, and exits with 1.

Someone who can write the database or the file could rebuild the whole chain, or
cut a file short, so also compare the head with an "audit head" line in the
daemon's log.`,
		Example: "  gateway audit verify\n  gateway audit verify audit.jsonl",
		Args:    cobra.MaximumNArgs(1),
	}
	output := withOutput(cmd, printVerified)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := verifyAudit(cmd.Context(), args)
		if err != nil {
			return err
		}
		if err = output(v); err == nil && !v.OK {
			return errors.New(v.Problem)
		}
		return err
	}
	return cmd
}

// verifyAudit checks the file that args name, or else the daemon's log.
func verifyAudit(ctx context.Context, args []string) (v web.Verification, err error) {
	if len(args) == 0 {
		daemon, err := connect()
		if err != nil {
			return v, err
		}
		return daemon.VerifyAudit(ctx)
	}
	file, err := openArgument(args[0])
	if err != nil {
		return v, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })() // so that Ctrl-C ends a long check
	if v, err = web.VerifyExport(file); err != nil {
		err = fmt.Errorf("%s: %w", file.Name(), err)
	}
	return v, err
}

func printVerified(w io.Writer, v web.Verification) {
	switch {
	case v.OK && v.HeadSeq == 0:
		fmt.Fprintln(w, "The audit log is empty.")
	case v.OK:
		fmt.Fprintf(w, "The chain holds from entry %d to %d. Its head is %s.\n", v.PrunedSeq+1, v.HeadSeq, v.HeadHash)
	}
	switch {
	case v.OK && v.UncheckedSeq != 0:
		fmt.Fprintf(w, "Entry %d is not checked, since the file lacks the hash of the entry before it.\n", v.UncheckedSeq)
	case v.OK && v.PrunedSeq != 0:
		fmt.Fprintf(w, "It follows entry %d, whose hash is %s.\n", v.PrunedSeq, inert(v.PrunedHash))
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
