package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/ops/lint"
	"gateway/internal/web"
	"gateway/routing"
	"gateway/shell"
)

func init() {
	cmd := &cobra.Command{
		Use:     "explain --channel NAME --user ID [flags] -- COMMAND",
		GroupID: setUpGroup,
		Short:   "Say whether a command would run, be asked about or be refused, and why",
		Long: `Put a command to the daemon's own policy, and print each step with the config
line behind it. Nothing runs. Pairings and grants count if the daemon is running.
No platform is asked, so name a person's roles and groups with --member-of.`,
		Example: `  gateway explain --channel slack --user U012345 -- kubectl get pods
  gateway explain --channel discord --user 42 --group --member-of role:7 -- 'df -h | sort'
  gateway explain --channel slack --user U012345 -- /deploy v2`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("give the command to judge after --; usage: %s", cmd.UseLine())
			}
			return nil
		},
	}
	var c lint.Case
	flags := cmd.Flags()
	flags.StringVar(&c.Channel, "channel", "", "the channel's `NAME` in the config")
	flags.StringVar(&c.User, "user", "", "the `ID` of the person who asks, or hook:PATH")
	flags.BoolVar(&c.InGroup, "group", false, "they ask in a group, not in a direct message")
	flags.StringVar(&c.Chat, "chat", "", "the `ID` of the chat, for approvals, bindings and allowed_channels")
	flags.StringSliceVar(&c.Groups, "member-of", nil, "their roles and groups, each a `NAME` like role:ID or group:ID")
	flags.StringVar(&c.Dir, "cwd", "", "the `FOLDER` to start in")
	flags.BoolVar(&c.Unconfined, "unconfined", false, "the call asks to leave the sandbox")
	flags.BoolVar(&c.ReadOnly, "read-only", false, "the call says that it only looks")
	flags.StringSliceVar(&c.Hosts, "host", nil, "it connects to this `HOST` or HOST:PORT, besides those in its URLs")
	flags.StringSliceVar(&c.On, "on", nil, "it is for the servers with this `NAME` or tag")
	flags.BoolVar(&c.Rolling, "rolling", false, "it takes them one at a time")
	output := withOutput(cmd, printExplanation)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("channel"), cmd.MarkFlagRequired("user")))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, host, findings := lint.Load(cmd.Context(), configOptions())
		if cfg == nil {
			printFindings(os.Stderr, findings)
			return exitError{code: 1}
		}
		if c.Command = args[0]; len(args) > 1 { // the caller's shell has split it
			c.Command = shell.Quote(args...)
		}
		if err := addStoredRights(cmd, &c); err != nil {
			return err
		}
		e, err := lint.Explain(cfg, host, c, time.Now())
		if err != nil {
			return err
		}
		return output(e)
	}
	root.AddCommand(cmd)
}

func addStoredRights(cmd *cobra.Command, c *lint.Case) error {
	client, err := connect()
	var pairings web.Pairings
	if err == nil {
		pairings, err = client.Pairings(cmd.Context())
	}
	if errors.Is(err, web.ErrNoDaemon) {
		fmt.Fprintln(os.Stderr, "No gateway is running, so pairings and grants are left out.")
		return nil
	} else if err != nil {
		return err
	}
	for _, p := range pairings.Paired {
		c.Pairings = append(c.Pairings, routing.Pairing{Channel: p.Channel, User: p.User, Owner: p.Owner})
	}
	grants, err := client.Grants(cmd.Context())
	for _, g := range grants {
		c.Grants = append(c.Grants, g.ForPolicy())
	}
	return err
}

func printExplanation(out io.Writer, e lint.Explanation) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, step := range e.Steps {
		fmt.Fprintf(w, "%s\t%s\t%s\n", step.Check, step.Setting, channels.Visible(step.Result))
	}
	fmt.Fprintf(w, "\n%s: %s\n", strings.ToUpper(string(e.Verdict)), channels.Visible(e.Why))
	if e.Verdict == approval.Ask {
		fmt.Fprintf(w, "Approvers: %s\n", e.Approvers)
	}
	if len(e.Servers) > 0 {
		fmt.Fprintf(w, "Servers: %s (each may still refuse it)\n", strings.Join(e.Servers, ", "))
	}
	if e.Verdict != approval.Deny {
		fmt.Fprintf(w, "Confinement: %s\n", e.Confinement)
	}
	for _, h := range e.Hosts {
		fmt.Fprintf(w, "Host %s: %s: %s\n", h.Host, h.Verdict, channels.Visible(h.Why))
	}
	w.Flush()
}
