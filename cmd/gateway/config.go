package main

import (
	"fmt"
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
	asJSON := provenance.Flags().Bool("json", false, "print JSON")
	provenance.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.load(); err != nil {
			return f.exit(cmd.Context(), err)
		}
		settings, err := settingsUnder(f.config, args)
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd.OutOrStdout(), settings)
		}
		var rows [][]string
		for _, s := range settings {
			if s.Line > 0 {
				s.Source += fmt.Sprint(":", s.Line)
			}
			rows = append(rows, []string{s.Key, channels.Cut(s.Value, 60), s.Layer, s.Source})
		}
		printRows(cmd.OutOrStdout(), "KEY\tVALUE\tLAYER\tSOURCE", rows)
		return nil
	}

	schema := &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, for editors",
		Example: "  gateway config schema > gateway.schema.json",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSpace(string(config.Schema(all.Platforms.Config()))))
			return err
		},
	}
	addFamily(setUpGroup, "config", "Show the settings in effect, or their schema", provenance, schema)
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
