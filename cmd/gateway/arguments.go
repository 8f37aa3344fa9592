package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gateway/config"
)

// The headings under which `gateway --help` lists the commands.
const (
	agentsGroup  = "Run agents:"
	setUpGroup   = "Set up and check:"
	runningGroup = "Work with the running daemon:"
	storageGroup = "Look after the store:"
)

// addFamily adds a command that only holds others, and refuses a misspelt one.
func addFamily(group, name, short string, members ...*cobra.Command) {
	family := &cobra.Command{Use: name, Short: short, GroupID: group, DisableFlagsInUseLine: true, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		return fmt.Errorf("`%s` has no command %q; %s", cmd.CommandPath(), args[0], config.Suggest(args[0], names))
	}}
	family.AddCommand(members...)
	root.AddCommand(family)
}

// argsAsInUse wants as many arguments as the command's Use names, and shows that line otherwise.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	if len(args) != strings.Count(cmd.Use, " ") {
		return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
	}
	return nil
}

// openArgument opens the file that an argument names. A lone dash is standard input.
func openArgument(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}
