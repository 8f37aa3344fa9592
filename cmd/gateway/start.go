package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/term"

	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app/supervisor"
	"gateway/internal/ops/lint"
	"gateway/internal/telemetry/logging"
)

func init() {
	cmd := &cobra.Command{
		Use:     "start",
		GroupID: agentsGroup,
		Short:   "Run the daemon",
		Long: `Run the daemon in the foreground. While no config names a channel, it serves
only the console, with a shell whose commands all need approval.

It reloads when its config changes, and on SIGHUP. On SIGTERM it lets running
turns finish, for up to gateway.drain_timeout. An invalid config exits with 78.`,
		Example: "  gateway start\n  gateway start --port 8080\n  gateway start --config /etc/gateway",
		Args:    argsAsInUse,
	}
	verbose := cmd.Flags().BoolP("verbose", "v", false, "also log each message that is sent")
	host := cmd.Flags().String("host", "", "listen on this `ADDRESS`, whatever gateway.bind_host says")
	port := cmd.Flags().String("port", "", "listen on this `PORT`, whatever gateway.port says")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hangup := make(chan os.Signal, 1)
		signal.Notify(hangup, syscall.SIGHUP)
		options := configOptions()
		options.Host, options.Port = *host, *port
		cfg, findings := config.Load(options)
		if refusal := lint.Refusal(cfg, findings); refusal != nil {
			printFindings(os.Stderr, refusal)
			return exitError{exitConfig, errors.New("the config is invalid, so nothing was started")}
		}
		if err := cfg.SetUpClients(); err != nil {
			return err
		}

		level, mask := zap.InfoLevel, secret.NewMasker(cfg.Secrets...)
		if *verbose {
			level = zap.DebugLevel
		}
		o := supervisor.Options{Config: cfg, Version: version(), Log: logging.New(os.Stderr, level, mask), Mask: mask, Hangup: hangup}
		for _, warning := range findings {
			o.Log.Warn(warning.String())
		}
		if term.IsTerminal(int(os.Stdout.Fd())) { // anywhere else, the link would end up in a log
			o.ShowConsole = func(link string) { fmt.Printf("\nOpen the console with this link. It works once:\n\n  %s\n\n", link) }
		}
		if err := supervisor.Run(cmd.Context(), o); err != nil {
			return errors.New(mask.Mask(err.Error()))
		}
		return nil
	}
	root.AddCommand(cmd)
}
