package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gateway/config"
	"gateway/internal/app/workflow"
)

func init() {
	cmd := &cobra.Command{
		Use:     "run [PROMPT...]",
		GroupID: agentsGroup,
		Short:   "Answer one prompt, or run an agent file or a workflow",
		Long: `Answer one prompt with the daemon's agent, policy and sandbox, and no daemon.

The answer goes to standard output, and all else to standard error. With no
PROMPT, or in place of a lone -, standard input is read. A dangerous call is
asked about on the terminal, and denied without one.

Exit codes: 0 answered, 1 failed, 77 denied, 78 invalid config or file,
130 interrupted.`,
		Example: `  gateway run "why is the disk full?"
  git diff | gateway run --no-tools "review this:" -
  gateway run --allow-local-tools "use the greet tool to greet Ada"
  gateway run --agent-file agents.yaml "tide pools"
  GATEWAY_ALLOW_JOB_WORKFLOWS=true gateway run --workflow release.yaml -- --major stage=prod`,
	}
	r := &runCommand{invocation: withAgentFlags(cmd)}
	cmd.Flags().StringVar(&r.agentFile, "agent-file", "", "run the agents in `FILE`, with their tasks or steps; PROMPT is then its topic")
	cmd.Flags().StringVar(&r.workflow, "workflow", "", "run the workflow in `FILE`; a job's flags and vars follow --")
	cmd.Flags().StringVar(&r.outputFile, "output-file", "", "also write the answer to `FILE`, within GATEWAY_PROJECT_ROOT")
	cmd.MarkFlagsMutuallyExclusive("agent-file", "workflow")
	cmd.RunE = r.withConfig(r.run)
	root.AddCommand(cmd)
}

type runCommand struct {
	*invocation
	agentFile, workflow, outputFile string
}

func (r *runCommand) run(ctx context.Context, args []string) (err error) {
	if r.workflow != "" && !workflow.IsJob(r.workflow) { // it has no commands of its own, so it needs no opt-in
		r.agentFile, r.workflow = r.workflow, ""
	}
	var prompt string
	if r.workflow == "" {
		if prompt, err = r.prompt(ctx, args); err != nil {
			return err
		}
	}
	if err := r.loadPlan(prompt, args); err != nil {
		return err
	}
	local, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer local.Close()
	var answer string
	if r.cast.Plan == nil {
		answer, err = local.Ask(ctx, workflow.Question{Prompt: prompt})
	} else {
		answer, err = r.cast.Plan.Run(ctx, local, r.config)
	}
	if err != nil || r.outputFile == "" {
		return err
	}
	return workflow.SaveAnswer(r.config, r.outputFile, answer, local.Note)
}

// prompt reads standard input only when told to, or when there is nothing else:
// a pipe that some caller leaves open must not hang the run.
func (r *runCommand) prompt(ctx context.Context, args []string) (string, error) {
	if len(args) == 0 && r.agentFile == "" && !r.terminal.Typed() {
		args = []string{"-"}
	}
	if i := slices.Index(args, "-"); i >= 0 {
		text, err := r.terminal.ReadAll(ctx)
		if err != nil {
			return "", err
		}
		args = []string{strings.Join(args[:i], " ") + "\n\n" + text + "\n\n" + strings.Join(args[i+1:], " ")}
	}
	prompt := strings.TrimSpace(strings.Join(args, " "))
	if prompt == "" && r.agentFile == "" {
		return "", errors.New("there is no prompt; give one as an argument or on standard input, or use `gateway chat`")
	}
	return prompt, nil
}

func (r *runCommand) loadPlan(topic string, args []string) error {
	var findings config.Findings
	switch {
	case r.agentFile != "":
		r.cast.Plan, findings = workflow.LoadAgents(r.agentFile, topic)
	case r.workflow == "":
	case !r.config.Switches.AllowJobWorkflows:
		return exitError{exitDenied, errors.New("job and hybrid workflows run commands unasked, so they are off; if you trust the file, set GATEWAY_ALLOW_JOB_WORKFLOWS=true")}
	default:
		r.mask.Add(r.config.SecretVariables()...)
		r.cast.Plan, findings = workflow.LoadJob(r.workflow, args, r.config.Environ())
	}
	return r.report(findings, "the file")
}
