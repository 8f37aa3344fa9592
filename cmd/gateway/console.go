package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/internal/store"
	"gateway/internal/web"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "console",
		GroupID: runningGroup,
		Short:   "Print a link that logs a browser in to the console",
		Long: `Print a link that logs a browser in to the console. It works once, within ` + approval.Duration(store.LinkLife) + `.
From another machine, forward the port first: ssh -L 8765:127.0.0.1:8765 SERVER`,
		Example: "  gateway console\n  xdg-open \"$(gateway console)\"",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, _ []string) error {
			link, err := daemon.LoginLink(ctx)
			if err == nil {
				fmt.Println(link)
			}
			return err
		}),
	})
}
