package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/ops/servers"
	"gateway/shell/ssh"
)

const noServers = "There are no servers. `gateway servers add NAME USER@HOST` sets one up."

func init() {
	addFamily(setUpGroup, "servers", "Set up other machines to run commands on, and check them",
		serversAdd(), serversList(), serversCheck(), serversKey())
}

// withServers returns a RunE that loads the daemon's config, and then calls run. No daemon need be running.
func withServers(run func(*cobra.Command, *config.Config, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		o := configOptions()
		o.Inspect = true
		cfg, findings := config.Load(o)
		if cfg == nil || cfg.Path == "" { // a warning may say why no file was read
			printFindings(os.Stderr, findings)
		}
		if cfg == nil {
			return exitError{exitConfig, errors.New("the config is invalid; mend it first")}
		}
		if cfg.Gateway.StateDir, err = config.StateDir(o); err != nil { // under sudo, the service's and not root's
			return err
		}
		return run(cmd, cfg, args)
	}
}

func serversKey() *cobra.Command {
	return &cobra.Command{
		Use:   "key",
		Short: "Print the gateway's public key",
		Long: `Print the public half of the key with which the gateway logs in to servers.
If there is none yet, it is made in the state folder.`,
		Example: "  gateway servers key\n  sudo gateway servers key",
		Args:    argsAsInUse,
		RunE: withServers(func(_ *cobra.Command, cfg *config.Config, _ []string) error {
			key, err := ssh.PublicKey(cfg)
			if err == nil {
				fmt.Println(key)
			}
			return err
		}),
	}
}

func serversList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the servers in the config, without reaching them",
		Example: "  gateway servers list --json",
		Args:    argsAsInUse,
	}
	output := withOutput(cmd, printServers)
	cmd.RunE = withServers(func(_ *cobra.Command, cfg *config.Config, _ []string) error {
		entries := []servers.Entry{}
		for _, s := range cfg.Servers {
			entries = append(entries, servers.EntryOf(s))
		}
		return output(entries)
	})
	return cmd
}

func printServers(w io.Writer, entries []servers.Entry) {
	printTable(w, entries, noServers, "NAME\tSSH\tVIA\tTAGS\tWHO MAY ASK", func(e servers.Entry) []string {
		return []string{e.Name, e.SSH, orDash(e.Via), orDash(strings.Join(e.Tags, ",")), e.WhoMayAsk()}
	})
}

func serversCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [NAME|TAG]...",
		Short: "Log in to each server as the gateway, and try a confined command",
		Long: `Log in to every server, or to those named, with the gateway's key. Show each
node's version and how it confines, and run "true" there, confined.
It exits with 1 if any server fails.`,
		Example: "  gateway servers check\n  sudo gateway servers check web --json",
	}
	output := withOutput(cmd, printServerReports)
	cmd.RunE = withServers(func(cmd *cobra.Command, cfg *config.Config, names []string) (err error) {
		chosen := cfg.Servers
		if len(names) > 0 {
			if chosen, err = cfg.FindServers(names); err != nil {
				return err
			}
		}
		reports := servers.Check(cmd.Context(), cfg, chosen)
		if err := output(reports); err != nil || !slices.ContainsFunc(reports, hasFailed) {
			return err
		}
		return exitError{code: 1}
	})
	return cmd
}

func hasFailed(r servers.Report) bool { return r.State == servers.Failed }

func printServerReports(w io.Writer, reports []servers.Report) {
	var failures strings.Builder
	printTable(w, reports, noServers, "NAME\tSTATE\tTOOK\tVERSION\tCONFINEMENT", func(r servers.Report) []string {
		if hasFailed(r) {
			failures.WriteString("\n" + r.Name + ": " + inert(r.Error))
		}
		return []string{r.Name, string(r.State), fmt.Sprint(r.Millis, " ms"), orDash(r.Version), orDash(r.Limits())}
	})
	if failures.Len() > 0 {
		fmt.Fprintln(w, failures.String())
	}
}
