package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gateway/internal/app/foreground"
	"gateway/internal/app/workflow"
)

func init() {
	cmd := &cobra.Command{
		Use:     "chat",
		GroupID: agentsGroup,
		Short:   "Talk to an agent in the terminal",
		Long: `Talk to an agent with the daemon's policy and sandbox, and no daemon. Nothing
is kept afterwards.

/help lists the chat commands. Ctrl-C stops what is running, and Ctrl-D or /exit
leaves. From a pipe, each line is a message, and the first that is not answered
ends the chat with the exit code of ` + "`gateway run`.",
		Example: "  gateway chat\n  gateway chat --model ollama/qwen3 --tools read_file,write_file",
		Args:    argsAsInUse,
	}
	f := withAgentFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.load(); err != nil {
			return f.exit(cmd.Context(), err)
		}
		// At a keyboard, Ctrl-C ends only what is running.
		parent := cmd.Context()
		if f.terminal.Typed() {
			parent = context.WithoutCancel(parent)
		}
		ctx, stop := signal.NotifyContext(parent, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return f.exit(ctx, f.chat(ctx))
	}
	root.AddCommand(cmd)
}

func (f *invocation) chat(ctx context.Context) error {
	interrupts, typed := make(chan os.Signal, 1), f.terminal.Typed()
	if typed {
		signal.Notify(interrupts, os.Interrupt)
	}
	var local *foreground.Host
	if err := untilSignal(ctx, interrupts, func(ctx context.Context) (err error) {
		local, err = f.open(ctx)
		return err
	}); err != nil {
		return err
	}
	defer local.Close()
	if typed {
		f.note("/help lists the commands. Ctrl-C stops what is running, and Ctrl-D leaves.")
	}

	for {
		var over bool
		err := untilSignal(ctx, interrupts, func(ctx context.Context) error {
			text, err := f.terminal.ReadLine(ctx, "> ")
			over = err != nil && ctx.Err() == nil || text == "/exit" || text == "/quit"
			if !over && err == nil && text != "" {
				_, err = local.Ask(ctx, workflow.Question{Prompt: text})
			}
			return err
		})
		switch {
		case over && errors.Is(err, io.EOF):
			return nil
		case over, err != nil && (!typed || ctx.Err() != nil || f.terminal.Err() != nil):
			return err
		case errors.Is(err, context.Canceled):
			f.terminal.Interrupted()
			f.note("Stopped. Ctrl-D leaves.")
		case err != nil:
			f.note(err.Error())
		}
	}
}

// untilSignal calls fn with a context that the next signal ends.
func untilSignal(ctx context.Context, signals <-chan os.Signal, fn func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-signals:
			cancel()
		case <-ctx.Done():
		}
	}()
	return fn(ctx)
}
