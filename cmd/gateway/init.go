package main

import (
	"os"

	"github.com/spf13/cobra"

	"gateway/internal/app/supervisor"
	"gateway/internal/ops/setup"
)

func init() {
	o := setup.Options{In: os.Stdin, Out: os.Stdout, NewAdapter: supervisor.NewAdapter}
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: setUpGroup,
		Short:   "Write a first config, and pair its owner",
		Long: `Ask for a platform, its token and a model, check each live, and write
gateway.yaml with its secrets in gateway.env. Nothing is overwritten.

The files go in the current folder, or where --config says. As root on a machine
with the service installed, they go in /etc/gateway.

With --platform there are no questions. Secrets then come from files, or from
TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN, SLACK_BOT_TOKEN, SLACK_APP_TOKEN,
OPENAI_API_KEY and ANTHROPIC_API_KEY.`,
		Example: `  gateway init
  gateway init --platform telegram --token-file bot.txt --model ollama/llama3 --pair`,
		Args: argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.File = *configFile
			return setup.Run(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Platform, "platform", "", "ask nothing, and use this `NAME`: telegram, slack or discord")
	flags.StringVar(&o.TokenFile, "token-file", "", "read the bot's token from `FILE`")
	flags.StringVar(&o.AppTokenFile, "app-token-file", "", "read Slack's app-level token from `FILE`")
	flags.StringVar(&o.APIURL, "api-url", "", "reach the platform at this `URL`")
	flags.StringVar(&o.Model, "model", "", "the model's `NAME` (default gpt-4o-mini)")
	flags.StringVar(&o.KeyFile, "key-file", "", "read the model's API key from `FILE`")
	flags.StringVar(&o.BaseURL, "base-url", "", "reach the model at this `URL`")
	flags.StringVar(&o.Owner, "owner", "", "the owner's user `ID`")
	flags.BoolVar(&o.Pair, "pair", false, "wait for the owner to send the bot a code")
	flags.BoolVar(&o.SkipChecks, "skip-checks", false, "try neither the token nor the model")
	cmd.MarkFlagsMutuallyExclusive("owner", "pair")
	root.AddCommand(cmd)
}
