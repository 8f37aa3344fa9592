package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/store/state"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "move",
		GroupID: storageGroup,
		Short:   "Move the store from SQLite to PostgreSQL",
		Long: `Copy the SQLite store in the state folder into the empty PostgreSQL database
that gateway.database_url names. Stop the daemon first. At its next start, work
goes on as after any restart.`,
		Example: "  gateway move",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withStore(func(g config.Gateway) error {
				kept, err := state.Move(cmd.Context(), g)
				if err == nil {
					fmt.Printf("Moved to PostgreSQL. The SQLite store is kept as %s.\n", kept)
				}
				return err
			})
		},
	})
}
