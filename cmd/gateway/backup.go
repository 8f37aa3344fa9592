package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/store/state"
	"gateway/internal/web"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "backup FILE",
		GroupID: storageGroup,
		Short:   "Copy the store to a new file",
		Long: `Copy the store to a new file that only you can read. The daemon may be running
or stopped, on SQLite or PostgreSQL; the copy is always a SQLite file.

It holds conversations, requests, pairings and the audit log. It does not hold
the config, its secrets or the workspace.`,
		Example: "  gateway backup /var/backups/gateway-$(date +%F).db",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := state.WriteNew(args[0], func(w io.Writer) error {
				if daemon, err := connect(); err == nil {
					return daemon.Backup(cmd.Context(), w)
				} else if !errors.Is(err, web.ErrNoDaemon) {
					return err
				}
				return withStore(func(g config.Gateway) error { return state.Backup(cmd.Context(), g, w) })
			})
			if err == nil {
				fmt.Printf("Backed up to %s.\n", args[0])
			}
			return err
		},
	})
}

// withStore gives fn the settings that say where the store is, and keeps secrets out of its error.
func withStore(fn func(config.Gateway) error) error {
	cfg, findings := config.Load(configOptions())
	if cfg == nil {
		printFindings(os.Stderr, findings)
		return exitError{exitConfig, errors.New("the config is invalid, so the store was not touched")}
	}
	g := cfg.Gateway
	var err error
	if g.StateDir, err = config.StateDir(configOptions()); err == nil { // under sudo, the service's and not root's
		err = fn(g)
	}
	if err != nil {
		return errors.New(secret.NewMasker(cfg.Secrets...).Mask(err.Error()))
	}
	return nil
}
