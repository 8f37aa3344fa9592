package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gateway/internal/web"
)

func init() {
	steer := func(action, short string) *cobra.Command {
		return &cobra.Command{
			Use:     action + " CHANNEL",
			Short:   short,
			Example: "  gateway channels " + action + " slack",
			Args:    argsAsInUse,
			RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
				ch, err := daemon.Steer(ctx, args[0], action)
				if err == nil {
					fmt.Printf("Channel %s is %s.\n", ch.Name, ch.State)
				}
				return err
			}),
		}
	}
	addFamily(runningGroup, "channels", "Pause, resume or reconnect a channel of the running daemon",
		steer("pause", "Disconnect a channel until it is resumed or the daemon restarts; replies wait"),
		steer("resume", "Connect a paused channel"),
		steer("reconnect", "Connect a channel afresh, whatever its state"))
}
