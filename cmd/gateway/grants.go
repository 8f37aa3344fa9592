package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/web"
)

func init() {
	list := listing(&cobra.Command{
		Use:     "list",
		Short:   "List the grants in force",
		Example: "  gateway grants list",
	}, (*web.Client).Grants, printGrants)

	revoke := &cobra.Command{
		Use:     "revoke ID",
		Short:   "End a grant",
		Example: "  gateway grants revoke grt-1a2b3c4d",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
			err := daemon.Revoke(ctx, args[0])
			if err == nil {
				fmt.Printf("Grant %s is revoked.\n", args[0])
			}
			return err
		}),
	}
	addFamily(runningGroup, "grants", "List and end what `Approve for 1 h` has granted", list, revoke)
}

func printGrants(w io.Writer, grants []web.Grant) {
	printTable(w, grants, "No grant is in force.",
		"ID\tLEFT\tCHANNEL\tUSER\tAGENT\tAPPROVER\tFOLDER\tCOMMAND", func(g web.Grant) []string {
			left := time.Until(time.Unix(int64(g.ExpiresAt), 0))
			if len(g.Servers) > 0 {
				g.Folder = strings.Join(g.Servers, ",") + ":" + g.Folder // as scp writes it
			}
			return []string{g.ID, roughly(left), g.Channel, g.User, g.Agent, g.Approver, g.Folder, g.Command}
		})
}
