package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/ops/lint"
	"gateway/routing"
)

func init() {
	cmd := &cobra.Command{
		Use:     "lint",
		GroupID: setUpGroup,
		Short:   "Check the config, and say what each channel allows",
		Long: `Check the config without starting anything. It reports every finding at once,
and exits with 1 if any is an error.`,
		Example: "  gateway lint\n  gateway lint --config channels.yaml --strict",
		Args:    argsAsInUse,
	}
	strict := cmd.Flags().Bool("strict", false, "fail on warnings too")
	output := withOutput(cmd, printLintReport)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, host, findings := lint.Load(cmd.Context(), configOptions())
		report := lintReport{Valid: cfg != nil, Findings: []string{}, Channels: []lint.Summary{}, cfg: cfg, all: findings}
		for _, f := range findings {
			report.Findings = append(report.Findings, f.String())
		}
		if cfg != nil {
			for _, ch := range cfg.Channels {
				report.Channels = append(report.Channels, lint.Summarise(routing.NewGate(cfg, ch, host, nil)))
			}
		}
		if err := output(report); err != nil {
			return err
		}
		if cfg == nil || *strict && len(findings) > 0 {
			return exitError{code: 1}
		}
		return nil
	}
	root.AddCommand(cmd)
}

type lintReport struct {
	Valid    bool           `json:"valid"`
	Findings []string       `json:"findings"`
	Channels []lint.Summary `json:"channels"`

	cfg *config.Config
	all config.Findings
}

func printLintReport(w io.Writer, r lintReport) {
	cfg, findings := r.cfg, r.all
	printFindings(w, findings)
	if len(findings) > 0 {
		fmt.Fprintln(w)
	}
	for _, s := range r.Channels {
		fmt.Fprintf(w, "%s (%s)\n", s.Name, s.Platform)
		printSummary(w, s)
	}
	warnings := len(findings.Warnings())
	if cfg == nil {
		fmt.Fprintf(w, "Invalid: %s, %s.\n", count(len(findings)-warnings, "error"), count(warnings, "warning"))
	} else {
		fmt.Fprintf(w, "%s is valid, with %s.\n", cmp.Or(cfg.Path, "The config (no file was read)"), count(warnings, "warning"))
	}
}

func printSummary(w io.Writer, s lint.Summary) {
	row := func(label, value string) { fmt.Fprintf(w, "  %-14s %s\n", label+":", value) }
	row("admitted", fmt.Sprintf("%s; anyone else: %s", cmp.Or(strings.Join(s.Admitted, ", "), "nobody"), s.Strangers))
	row("exposure", s.Exposure)
	if s.Shell {
		row("shell", "on; "+s.Confinement)
		if len(s.Hosts) > 0 {
			row("hosts", strings.Join(s.Hosts, ", "))
		}
		row("auto-approved", s.Unasked)
	} else {
		row("shell", "off")
	}
	row("back end", fmt.Sprintf("%s; asks %s", s.Backend, s.Asks))
	row("approvers", s.Approvers)
	for _, entry := range s.Decides {
		row("but", entry.When+": "+entry.Who)
	}
	fmt.Fprintln(w)
}
