package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/store"
	"gateway/internal/web"
)

func init() {
	create := &cobra.Command{
		Use:   "create NAME --scope read|metrics",
		Short: "Make a token, and print it this once",
		Long: `Make a token for the control API, and print it this once. It can change nothing.

  metrics   opens /metrics
  read      also opens status, pending requests and the audit log,
            and never backups, pairing codes or conversations`,
		Example: "  gateway tokens create prometheus --scope metrics > /etc/prometheus/gateway.token",
		Args:    cobra.ExactArgs(1),
	}
	scope := create.Flags().String("scope", "", "what it opens: read or metrics")
	_ = create.MarkFlagRequired("scope") // the flag exists
	output := withOutput(create, func(w io.Writer, t web.NewToken) {
		fmt.Fprintln(w, t.Secret)
		fmt.Fprintf(os.Stderr, "Token %s is made. Keep it now, since it cannot be shown again.\n", t.Name)
	})
	create.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
		token, err := daemon.CreateToken(ctx, args[0], store.TokenScope(*scope))
		if err != nil {
			return err
		}
		return output(token)
	})

	list := listing(&cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  gateway tokens list",
	}, (*web.Client).Tokens, printTokens)

	revoke := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token",
		Example: "  gateway tokens revoke prometheus",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
			err := daemon.RevokeToken(ctx, args[0])
			if err == nil {
				fmt.Printf("Token %s is revoked.\n", args[0])
			}
			return err
		}),
	}
	addFamily(runningGroup, "tokens", "Make, list and end API tokens that only read", create, list, revoke)
}

func printTokens(w io.Writer, tokens []store.Token) {
	printTable(w, tokens, "There are no tokens. `gateway tokens create` makes one.",
		"NAME\tSCOPE\tAGE", func(t store.Token) []string {
			return []string{t.Name, string(t.Scope), roughly(time.Since(t.Created))}
		})
}
