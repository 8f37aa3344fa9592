// Package workflow runs agent files and job workflows, one step after another.
//
// Start at [LoadAgents] or [LoadJob], which report all that is wrong with a
// file at once and run nothing, then [Plan.Run]. A value that a template names
// is always text, never syntax. Policy and confinement are for the [Host].
package workflow

import (
	"context"
	"errors"
	"io"
	"slices"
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
	Tools        []string
}

// Host carries out the steps.
type Host interface {
	// Ask returns an agent's answer.
	Ask(ctx context.Context, q Question) (string, error)
	// Run runs a command if policy allows spelt, which is the same with its values written out.
	Run(ctx context.Context, c shell.Command, spelt string) (shell.Exit, error)
	// Confirm returns nil if a person approves.
	Confirm(ctx context.Context, description, risk string) error
	// Note tells the user how the work goes.
	Note(text string)
	// Output is where a command's output is shown.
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

// loaded returns p, unless a finding is an error.
func loaded(p *Plan, findings config.Findings) (*Plan, config.Findings) {
	if findings = findings.Sorted(); findings.Err() != nil {
		return nil, findings
	}
	return p, findings
}

// readMapping reads a file that must hold a mapping, and returns nil if it does not.
func readMapping(path string, findings *config.Findings) *config.Value {
	root := config.ReadYAML(path, findings)
	if root.IsMapping() {
		return root
	}
	if findings.Err() == nil {
		findings.Errorf(config.Pos{File: path, Line: 1, Col: 1}, "the file must hold keys with values, such as roles: or steps:")
	}
	return nil
}

// either returns the first of the keys that v has.
func either(v *config.Value, keys ...string) *config.Value {
	for _, key := range keys {
		if entry := v.Get(key); entry.Present() {
			return entry
		}
	}
	return v.Get(keys[0])
}

// only refuses the entries of v that are not among keys, which may come from ignore and lack.
func only(v *config.Value, keys ...string) *config.Value {
	return v.Only(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })...)
}

// ignore warns of those of keys that v has, which change nothing here, and
// returns them. The others are never suggested.
func ignore(v *config.Value, keys ...string) (present []string) {
	for _, key := range keys {
		if entry := v.Get(key); entry.Present() {
			entry.Warnf("%s has no counterpart here, and is ignored", key)
			present = append(present, key)
		}
	}
	return present
}

// lack refuses a key that it would be wrong to ignore, and returns it if v has it.
func lack(v *config.Value, key, remedy string) string {
	entry := v.Get(key)
	if !entry.Present() {
		return ""
	}
	entry.Errorf("%s is not supported; %s", key, remedy)
	return key
}
