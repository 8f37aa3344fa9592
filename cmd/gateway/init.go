package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gateway/channels/all"
	"gateway/config"
	"gateway/internal/ops/setup"
)

func init() {
	o := setup.Options{Out: os.Stdout, Platforms: all.Platforms}
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: setUpGroup,
		Short:   "Write a first config, and pair its owner",
		Long: `Ask for a platform, its token and a model, check each live, and write
gateway.yaml with its secrets in gateway.env. Nothing is overwritten.

The files go in the current folder, or where --config says. As root on a machine
with the service installed, they go in /etc/gateway.

With --platform there are no questions. Secrets then come from files, or from
the variables named below.`,
		Example: `  gateway init
  gateway init --project
  gateway init --platform telegram --token-file bot.txt --model ollama/qwen3 --pair`,
		Args: argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.File = *configFile
			return setup.Run(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	o.FileOf = func(flag string) string { return flags.Lookup(flag).Value.String() }
	guided, names := setup.Guided(all.Platforms)
	flags.StringVar(&o.Platform, "platform", "", "ask nothing, and use this `NAME`: "+strings.Join(names, ", "))
	for _, p := range guided {
		for _, k := range p.Needs() {
			if shared := flags.Lookup(setup.FileFlag(k)); shared != nil {
				shared.Usage += " or $" + k.Variable
			} else {
				flags.String(setup.FileFlag(k), "", "read the "+strings.ToLower(k.Label)+" from `FILE`, not $"+k.Variable)
			}
		}
	}
	flags.StringVar(&o.APIURL, "api-url", "", "reach the platform at this `URL`")
	flags.StringVar(&o.Model, "model", "", "the model's `NAME` (default "+config.DefaultModel+")")
	flags.String("key-file", "", "read the model's API key from `FILE`, not $OPENAI_API_KEY or $ANTHROPIC_API_KEY")
	flags.StringVar(&o.BaseURL, "base-url", "", "reach the model at this `URL`")
	flags.StringVar(&o.Owner, "owner", "", "the owner's user `ID`")
	flags.BoolVar(&o.Pair, "pair", false, "wait for the owner to send the bot a code")
	flags.BoolVar(&o.LookOnly, "look-only", false, "run look-only calls unasked, and let them read /var/log")
	flags.BoolVar(&o.SkipChecks, "skip-checks", false, "try neither the token nor the model")
	cmd.MarkFlagsMutuallyExclusive("owner", "pair")
	addProjectFlag(cmd)
	root.AddCommand(cmd)
}
