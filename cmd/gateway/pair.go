package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gateway/internal/web"
)

func init() {
	list := listing(&cobra.Command{
		Use:     "list",
		Short:   "List the codes that wait, and the people who are paired",
		Example: "  gateway pair list",
	}, (*web.Client).Pairings, printPairings)

	approve := &cobra.Command{
		Use:     "approve CODE",
		Short:   "Let in the person who was given a code",
		Example: "  gateway pair approve K7QW2MZD\n  sudo gateway pair approve K7QW2MZD --owner",
		Args:    argsAsInUse,
	}
	owner := approve.Flags().Bool("owner", false, "make them the channel's owner, unless owner_user_id names one")
	approve.RunE = withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
		p, err := daemon.Pair(ctx, args[0], *owner)
		if err != nil {
			return err
		}
		title := ""
		if p.Owner {
			title = ", as its owner"
		} else if *owner {
			title = ", but not as its owner: owner_user_id names that"
		}
		fmt.Printf("%s is paired with %s%s.\n", inert(p.Who()), p.Channel, title)
		if r := p.Request; r != nil && r.Approved {
			fmt.Printf("Approved their request %s:\n  %s\n", r.ID, inert(r.Command))
		} else if r != nil {
			fmt.Printf("Their request %s was no longer pending, and is left as it is:\n  %s\n", r.ID, inert(r.Command))
		}
		return nil
	})

	revoke := &cobra.Command{
		Use:     "revoke CHANNEL USER",
		Short:   "Take back a pairing, or a code",
		Example: "  gateway pair revoke telegram 123456789",
		Args:    argsAsInUse,
		RunE: withDaemon(func(ctx context.Context, daemon *web.Client, args []string) error {
			p, err := daemon.Unpair(ctx, args[0], args[1])
			if err == nil {
				fmt.Printf("%s is no longer paired with %s.\n", inert(p.Who()), p.Channel)
			}
			return err
		}),
	}
	addFamily(runningGroup, "pair", "Let people in by the code that the bot gave them", list, approve, revoke)
}

func printPairings(w io.Writer, pairings web.Pairings) {
	printTable(w, slices.Concat(pairings.Pending, pairings.Paired), "Nobody is paired, and no code waits.",
		"CHANNEL\tUSER\tSTANDING\tNAME", func(p web.Pairing) []string {
			since := p.Created.Local().Format(time.DateOnly)
			standing := "paired since " + since
			if p.Code != "" {
				standing = fmt.Sprintf("code %s, %s left", p.Code, roughly(time.Until(p.Expires)))
			} else if p.Owner {
				standing = "owner since " + since
			}
			return []string{p.Channel, p.User, standing, p.Name}
		})
}
