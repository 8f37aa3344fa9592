// Package workflow runs agent files, step workflows and job workflows, one step after another.
//
// Start at [LoadAgents] or [LoadJob], which report all that is wrong with a
// file at once and run nothing, then [Plan.Run]. A value that a template names
// is always text, never syntax. Policy and confinement are for the [Host].
package workflow

import (
	"context"
	"errors"
	"io"
	"time"

	"gateway/config"
	"gateway/shell"
)

// Plan is a file that has been loaded and checked.
type Plan struct {
	Dir    string // the file's folder, absolute
	Agents []Agent

	steps   []*step
	values  values
	outputs string // where a relative output_file starts
}

// Agent is one that the file defines. What it leaves out comes from the config's agent.
type Agent struct {
	Key          string
	Instructions string
	Model        string
	Temperature  *float64
	MaxSteps     int
	Tools        []Tool
	ReadOnly     bool // it gets no shell, and no other tool that needs approval
	Pos          config.Pos
}

// Tool is a name under tools, with the place where it is written.
type Tool struct {
	Name string
	Pos  config.Pos
}

// Host carries out the steps.
type Host interface {
	// Ask returns an agent's answer.
	Ask(ctx context.Context, q Question) (string, error)
	// Run runs a command if policy allows spelt, which is the same with its values written out.
	// It writes to c.Output exactly what the command printed, since later steps use that.
	Run(ctx context.Context, c shell.Command, spelt string) (shell.Exit, error)
	// Confirm returns nil if a person approves.
	Confirm(ctx context.Context, description, risk string) error
	// Note tells the user how the work goes.
	Note(text string)
	// Output is where a command's output is shown, with secrets masked.
	Output() io.WriteCloser
}

// Question is a prompt for an agent.
type Question struct {
	Agent, Prompt string
	// Conversation names the history that it continues.
	Conversation string
	// Intermediate is set when the answer only feeds a later step.
	Intermediate bool
}

// ErrDenied marks a refusal by policy or by a person. No step continues past one.
var ErrDenied = errors.New("denied")

// step is one thing to do, and the circumstances of doing it.
type step struct {
	name       string
	pos        config.Pos
	condition  expression // nil: always
	timeout    time.Duration
	tolerant   bool // continue_on_error
	outputFile template
	action     action
}

// An action returns the step's output.
type action interface {
	do(ctx context.Context, r *run, s *step) (string, error)
}
