// The authorities that gateway.env names take the system's place; see config.SetUpClients.
//go:debug x509usefallbackroots=1

// Command gateway connects chat platforms to agents that run shell commands,
// behind approval and confinement. Each subcommand has a file of its own here,
// which holds its flags and wiring only.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gateway/channels/all"
	"gateway/config"
	"gateway/shell/egress/proxy"
	"gateway/shell/local/keeper"
)

// exitConfig is EX_CONFIG, after which systemd does not restart the service.
const exitConfig = 78

// root is the command that each subcommand's file adds itself to.
var root = &cobra.Command{
	Use:           "gateway",
	Short:         "Let a team run approved, confined commands from chat",
	Example:       "  gateway init    # write a first config\n  gateway start\n  gateway doctor  # when something is wrong",
	SilenceErrors: true,
	SilenceUsage:  true,

	SuggestionsMinimumDistance: 2,
}

var configFile = root.PersistentFlags().String("config", "", "read this config `FILE`, or the one in this folder, instead of looking for one")

// main is the command line, unless the gateway has started a copy of itself under another name.
func main() {
	switch os.Args[0] {
	case keeper.Name:
		keeper.Serve()
	case proxy.Name:
		proxy.Serve()
	default:
		os.Exit(execute())
	}
}

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	for _, title := range []string{agentsGroup, setUpGroup, runningGroup, storageGroup} {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
	}
	root.Version = version()
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	args, err := fromPraisonAI(os.Args[1:])
	if err == nil {
		root.SetArgs(args)
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{1, err}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", exit.err)
	}
	return exit.code
}

// exitError ends the process with a code of its own. With no err, all has been said already.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit code %d: %v", e.code, e.err) }

func configOptions() config.Options {
	return config.Options{File: *configFile, Platforms: all.Platforms.Config()}
}
