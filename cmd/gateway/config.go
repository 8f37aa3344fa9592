package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gateway/channels"
	"gateway/channels/all"
	"gateway/config"
)

func init() {
	provenance := &cobra.Command{
		Use:   "provenance [KEY]",
		Short: "Show each setting's value, and where it came from",
		Long: `Show each setting that is in effect, or those under KEY, with its layer and
source. Secrets are masked. The config is found as the daemon finds it, or with
--terminal as run and chat do.`,
		Example: "  gateway config provenance\n  gateway config provenance permissions --json\n  gateway config provenance --terminal agent.model",
		Args:    cobra.MaximumNArgs(1),
	}
	f := withToolFlags(provenance)
	provenance.Flags().BoolVar(&f.options.Interactive, "terminal", false, "look for the config as run and chat do")
	output := withOutput(provenance, printSettings)
	provenance.RunE = f.withConfig(func(_ context.Context, args []string) error {
		settings, err := settingsUnder(f.config, args)
		if err != nil {
			return err
		}
		return output(settings)
	})

	schema := &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, for editors",
		Example: "  gateway config schema > gateway.schema.json",
		Args:    argsAsInUse,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(config.Schema(all.Platforms.Config()))
			return err
		},
	}
	addFamily(setUpGroup, "config", "Show the settings in effect, or their schema", provenance, schema)
}

func printSettings(w io.Writer, settings []config.Setting) {
	printTable(w, settings, "", "KEY\tVALUE\tLAYER\tSOURCE", func(s config.Setting) []string {
		if s.Line > 0 {
			s.Source += fmt.Sprint(":", s.Line)
		}
		return []string{s.Key, channels.Cut(s.Value, 60), s.Layer, s.Source}
	})
}

func settingsUnder(cfg *config.Config, args []string) ([]config.Setting, error) {
	settings := cfg.Provenance()
	if len(args) == 0 {
		return settings, nil
	}
	var keys []string
	settings = slices.DeleteFunc(settings, func(s config.Setting) bool {
		keys = append(keys, s.Key)
		rest, ok := strings.CutPrefix(s.Key, args[0])
		return !ok || rest != "" && rest[0] != '.' && rest[0] != '['
	})
	if len(settings) == 0 {
		return nil, fmt.Errorf("nothing is set under %q; %s", args[0], config.Suggest(args[0], keys))
	}
	return settings, nil
}
