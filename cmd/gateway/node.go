package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"gateway/config"
	"gateway/internal/app/node"
	"gateway/shell/ssh/wire"
)

func init() {
	var check bool
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run a gateway's commands on this server; sshd starts it",
		Long: "Runs the commands that a gateway on another machine sends, confined by this server's own rules.\n" +
			"It is the forced command of that gateway's SSH key, and `gateway servers add` sets it up.\n\n" +
			"Its rules are in " + config.NodeFile + ", or the file that --config names. That file takes\n" +
			"gateway.workspace, sandbox, permissions.deny and commands, and a change applies to the next command.",
		Example: "  gateway node --check\n  gateway node --check --config ./node.yaml",
		GroupID: setUpGroup,
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			n := node.New(*configFile, version())
			if check {
				return checkNode(n)
			}
			return serveNode(cmd.Context(), n)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "check the node's file, and say how commands would be confined")
	root.AddCommand(cmd)
}

func serveNode(ctx context.Context, n *node.Node) error {
	if term.IsTerminal(syscall.Stdin) || term.IsTerminal(syscall.Stdout) {
		return errors.New("`gateway node` is not for a terminal: sshd starts it, to run the commands of a gateway on another machine. " +
			"`gateway servers add` there sets that up, and `gateway node --check` here checks this server's rules")
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	in, err := interruptible(syscall.Stdin)
	if err != nil {
		return err
	}
	out, err := interruptible(syscall.Stdout)
	if err != nil {
		return err
	}
	if err := n.Serve(ctx, in, out); ctx.Err() == nil {
		return err
	}
	return nil
}

// interruptible returns a standard stream as a file whose Close ends a read or a write in progress.
// It is a copy, since Go ends the process when a write to descriptor 1 finds the pipe closed.
func interruptible(stream int) (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(stream), unix.F_DUPFD_CLOEXEC, 3)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the standard streams: %w", err)
	}
	return os.NewFile(uintptr(fd), "gateway"), nil
}

func checkNode(n *node.Node) error {
	rules, findings := n.Lint()
	printFindings(os.Stderr, findings)
	if rules == nil {
		return exitError{code: exitConfig}
	}
	facts := n.Describe(wire.NarrowingOf(config.Sandbox{Off: true}))
	file, unconfined, commands := rules.Path, "refused", "none"
	if file == "" {
		file = "none at " + config.NodeFile + ", so the defaults hold"
	}
	if facts.Escalate {
		unconfined = "allowed"
	}
	if len(facts.Commands) > 0 {
		commands = strings.Join(facts.Commands, ", ")
	}
	for _, row := range [][2]string{
		{"File", file}, {"User", facts.User}, {"Workspace", facts.Workspace}, {"Confinement", facts.Confinement},
		{"Unconfined calls", unconfined}, {"Deny rules", fmt.Sprint(len(rules.Deny))}, {"Own commands", commands}, {"Log", n.LogFile()},
	} {
		fmt.Printf("%-18s%s\n", row[0]+":", row[1])
	}
	if facts.Problem != "" {
		return errors.New(facts.Problem)
	}
	return nil
}
