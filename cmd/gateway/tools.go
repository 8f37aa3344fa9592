package main

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/all"
	"gateway/internal/agent"
	"gateway/internal/app/generation"
	"gateway/internal/tools"
)

func init() {
	list := &cobra.Command{
		Use:   "list",
		Short: "List each tool, where it comes from, and whether it asks",
		Long: `List the tools of run and chat, or with --channel those of that channel.

Listing Python tools and MCP servers starts them, so they appear only where they
are allowed. A source that is broken makes the exit code 1.`,
		Example: "  gateway tools list\n  gateway tools list --allow-local-tools --json\n  gateway tools list --channel slack",
		Args:    argsAsInUse,
	}
	f := withToolFlags(list)
	list.Flags().StringVar(&f.channelName, "channel", "", "show what the daemon has on channel `NAME`")
	output := withOutput(list, printTools)
	list.RunE = f.withConfig(func(ctx context.Context, _ []string) error {
		rows, err := f.listTools(ctx)
		if rows == nil {
			return err
		}
		return cmp.Or(output(rows), err)
	})
	addFamily(setUpGroup, "tools", "Show the tools that agents can have", list)
}

type toolRow struct {
	Name        string   `json:"name"`
	Aliases     []string `json:"aliases,omitempty"`
	Source      string   `json:"source"`
	Asks        string   `json:"asks"` // yes, no or blocked
	Risk        string   `json:"risk,omitempty"`
	Description string   `json:"description"`
}

// listTools returns the rows that it has, even if some source is broken.
func (f *invocation) listTools(ctx context.Context) ([]toolRow, error) {
	scratch, err := f.scratch(ctx)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	box := tools.Open(f.config, tools.Options{Home: filepath.Join(scratch.Places.Dir, "tools"), Interactive: f.options.Interactive, Log: f.log})
	defer box.Close()
	for _, notice := range box.Notices() {
		f.note(notice)
	}
	loaded, problems := box.All(ctx)
	for _, problem := range problems {
		f.note(problem.Error())
		err = exitError{code: 1}
	}

	adapter := all.Platforms.NewAdapter(f.channel.Connection, f.log)
	uploads := adapter != nil && adapter.Limits().Upload > 0
	policy := approval.Policy{Config: f.config, Channel: f.channel, Machine: generation.Machine(true)}
	var rows []toolRow
	for _, t := range slices.Concat(agent.ChannelTools(f.channel, []string{agent.ExecuteCode}, uploads), loaded, f.library().Tools()) {
		rows = append(rows, toolRow{t.Name, t.Aliases, t.Source, asks(policy, t), t.Risk.String(), f.mask.Mask(t.Description)})
	}
	return rows, err
}

// asks is policy's answer for an admitted person, before any rule or grant.
func asks(p approval.Policy, t tools.Tool) string {
	call, asker := approval.Call{Names: []string{t.Name}, Dangerous: t.Risk != tools.Safe}, approval.Asker{}
	asker.Standing = approval.Admitted
	if t.Source == agent.NamedSource {
		call.Named = p.Channel.Command(t.Name)
		call.Dir, asker.Groups = cmp.Or(call.Named.Dir, p.Config.Gateway.Workspace), call.Named.Users.List
	}
	switch p.Judge(asker, call, nil, time.Now()).Outcome {
	case approval.Run:
		return "no"
	case approval.Ask:
		return "yes"
	default:
		return "blocked"
	}
}

func printTools(w io.Writer, rows []toolRow) {
	printTable(w, rows, "", "TOOL\tSOURCE\tASKS\tDESCRIPTION", func(row toolRow) []string {
		return []string{row.Name, row.Source, row.Asks, channels.Cut(strings.Join(strings.Fields(row.Description), " "), 60)}
	})
}
