package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent/skills"
)

func init() {
	list := &cobra.Command{
		Use:   "list",
		Short: "List each runbook, and where it is",
		Long: `List the runbooks of run and chat, or with --channel those of the daemon.

A runbook is .gateway/skills/NAME/SKILL.md, in the Agent Skills format. One that
is broken is left out, with a warning.`,
		Example: "  gateway skills list\n  gateway skills list --channel slack --json",
		Args:    argsAsInUse,
	}
	f := &invocation{options: config.Options{Interactive: true}}
	list.Flags().StringVar(&f.channelName, "channel", "", "show what the daemon has on channel `NAME`")
	output := withOutput(list, printSkills)
	list.RunE = f.withConfig(func(context.Context, []string) error {
		rows := []skills.Skill{}
		for _, s := range f.library().Skills {
			s.Description = f.mask.Mask(s.Description)
			rows = append(rows, s)
		}
		return output(rows)
	})
	addFamily(setUpGroup, "skills", "Show the runbooks that agents can follow", list)
}

// library reads the runbooks and AGENTS.md, and says what is left out.
func (f *invocation) library() *skills.Library {
	library, findings := skills.Load(f.config)
	for _, finding := range findings {
		f.note(finding.String())
	}
	return library
}

func printSkills(w io.Writer, list []skills.Skill) {
	printTable(w, list, "There are no runbooks. Add one as .gateway/skills/NAME/SKILL.md.",
		"SKILL\tFOLDER\tDESCRIPTION", func(s skills.Skill) []string {
			return []string{s.Name, s.Dir, channels.Cut(s.Description, 60)}
		})
}
