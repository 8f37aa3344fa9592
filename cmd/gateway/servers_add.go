package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gateway/channels/terminal"
	"gateway/config"
	"gateway/internal/ops/servers"
)

func serversAdd() *cobra.Command {
	o := servers.Options{Out: os.Stdout, Err: os.Stderr}
	cmd := &cobra.Command{
		Use:   "add NAME USER@HOST[:PORT]",
		Short: "Set a server up through your own ssh, or upgrade its node",
		Long: `Log in with your own ssh, show the host key and what will change, and ask. Then
install this binary in that user's home, let the gateway's key run "gateway node"
and nothing else, try a confined command, and print the lines for the config.

Run it again to upgrade the node. Under sudo, ssh runs as the user who ran sudo.`,
		Example: `  gateway servers add web-1 deploy@web-1.example.com --tags web
  gateway servers add db deploy@10.0.0.7 --via web-1
  sudo --preserve-env=SSH_AUTH_SOCK gateway servers add pi deploy@pi.example.com --binary gateway-arm64`,
		Args: argsAsInUse,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Via, "via", "", "jump through the server `NAME`, which the config has already")
	flags.StringSliceVar(&o.Tags, "tags", nil, "give it these `TAGS`, with commas between")
	flags.StringVar(&o.Binary, "binary", "", "install this `FILE`, built for the server's processor, not the running program")
	flags.StringVar(&o.NodeFile, "node-config", "", "have the node read this `FILE` on the server, not /etc/gateway/node.yaml")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	o.Confirm = func(ctx context.Context) bool { return *yes || askToGoAhead(ctx) }
	cmd.RunE = withServers(func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		o.Config, o.Name, o.Login = cfg, args[0], args[1]
		return servers.Add(cmd.Context(), o)
	})
	return cmd
}

func askToGoAhead(ctx context.Context) bool {
	answer, err := terminal.Open(os.Stdin, os.Stdout, os.Stdout).ReadLine(ctx, "Go ahead? [y/N] ")
	if err != nil && ctx.Err() == nil {
		fmt.Println("There was no answer. In a script, give --yes.")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
