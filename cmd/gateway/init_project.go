package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gateway/internal/tools"
)

// addProjectFlag gives `init` its second use. It comes after the other flags, which it excludes.
func addProjectFlag(cmd *cobra.Command) {
	var botFlags []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { botFlags = append(botFlags, f.Name) })
	project := cmd.Flags().Bool("project", false, "set up no bot, and write only .gateway/tools/example.py in the current folder")
	setUpBot := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*project {
			return setUpBot(cmd, args)
		}
		for _, name := range append(botFlags, "config") {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--project sets up no bot and writes no config, so it takes no --%s", name)
			}
		}
		return initProject()
	}
}

func initProject() error {
	const ours, theirs = ".gateway/tools/example.py", ".praisonai/tools/example.py"
	const next = "Put Python functions in that folder, then try:\n  gateway run --allow-local-tools \"use the greet tool to greet Ada\"\n"
	for _, path := range []string{ours, theirs} {
		if _, err := os.Lstat(path); err == nil {
			fmt.Printf("%s exists, and is left as it is.\n%s", path, next)
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(ours), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(ours, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(tools.Example)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(ours))
	}
	fmt.Printf("Wrote %s\n%s", ours, next)
	return nil
}
