package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/store"
	"gateway/internal/store/state"
)

func init() {
	cmd := &cobra.Command{
		Use:     "restore FILE",
		GroupID: storageGroup,
		Short:   "Replace the store with a backup",
		Long: `Replace the store with a backup. Stop the daemon first, and every replica.
What is replaced is kept in the state folder.

Nothing that the backup had in hand is run: approved and started commands become
"outcome unknown", and the senders of queued messages are told. Pending requests
stay pending. Grants and console logins end. Tokens stay as they are in the store
that is replaced.`,
		Example: "  gateway restore /var/backups/gateway-2027-01-02.db",
		Args:    argsAsInUse,
	}
	acceptBroken := cmd.Flags().Bool("accept-broken-audit", false, "restore even if the backup's audit log does not verify")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withStore(func(g config.Gateway) error {
			done, err := state.Restore(cmd.Context(), g, args[0], *acceptBroken)
			if _, broken := errors.AsType[*store.BrokenChainError](err); broken {
				return fmt.Errorf("%w; use another backup, or --accept-broken-audit", err)
			}
			if done.Kept != "" {
				fmt.Printf("The earlier store is kept as %s.\n", done.Kept)
			}
			if err == nil {
				printRestored(os.Stdout, args[0], done)
			}
			return err
		})
	}
	root.AddCommand(cmd)
}

func printRestored(w io.Writer, file string, done state.Restored) {
	fmt.Fprintf(w, "Restored %s: %s halted, %s still pending, %s ended.\n", file,
		count(int(done.Halted), "turn"), count(done.Pending, "request"), count(int(done.Grants), "grant"))
	if done.Unpaired > 0 {
		fmt.Fprintf(w, "Left out %s revoked since the backup.\n", count(done.Unpaired, "pairing"))
	}
	if len(done.Tokens) > 0 {
		fmt.Fprintf(w, "These tokens have ended, since they may have been revoked: %s. `gateway tokens create` makes new ones.\n",
			strings.Join(done.Tokens, ", "))
	}
	if done.Unchecked > 0 {
		fmt.Fprintf(w, "No earlier store could tell whether %s ran after the backup. Check before you approve one.\n", count(done.Unchecked, "pending request"))
	}
}
