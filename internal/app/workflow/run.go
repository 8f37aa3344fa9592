package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"gateway/config"
)

// run is one pass through a plan.
type run struct {
	*Plan
	host      Host
	config    *config.Config
	workspace string
	values    values
}

// Run does the steps in order, and returns the output of the last that gave any.
// Commands start within the workspace of cfg.
func (p *Plan) Run(ctx context.Context, host Host, cfg *config.Config) (last string, err error) {
	workspace, err := realPath(cfg.Gateway.Workspace)
	if err != nil {
		return "", fmt.Errorf("cannot use the workspace: %w", err)
	}
	r := &run{Plan: p, host: host, config: cfg, workspace: workspace, values: maps.Clone(p.values)}
	for i, s := range p.steps {
		heading := fmt.Sprintf("[%d/%d] %s", i+1, len(p.steps), s.name)
		r.values.record(s.name, "", false)
		if s.condition != nil && !truthy(s.condition(r.values)) {
			host.Note(heading + ": skipped")
			continue
		}
		host.Note(heading)
		output, err := r.do(ctx, s)
		r.values.record(s.name, output, err == nil)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil && (!s.tolerant || errors.Is(err, ErrDenied)):
			return "", fmt.Errorf("%s: step %q: %w", s.pos, s.name, err)
		case err != nil:
			host.Note(fmt.Sprintf("%s failed, and the workflow goes on: %v", s.name, err))
		case output != "":
			last = output
		}
	}
	return last, nil
}

func (r *run) do(ctx context.Context, s *step) (string, error) {
	file, err := s.outputFile.expand(r.values)
	if err = cmp.Or(err, refuseMask(file)); err != nil {
		return "", err
	}
	output, err := s.action.do(ctx, r, s)
	if err != nil || file == "" {
		return output, err
	}
	write := save
	if _, answered := s.action.(*consultation); answered {
		write = SaveAnswer
	}
	return output, write(r.config, within(r.outputs, file), output, r.host.Note)
}

// within resolves a path that may start at dir.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// bounded gives fn the step's time, and says so if that runs out.
func bounded(ctx context.Context, s *step, fn func(context.Context) error) error {
	if s.timeout == 0 {
		return fn(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	err := fn(limited)
	if err != nil && limited.Err() != nil && !errors.Is(err, ErrDenied) {
		return timedOut(s)
	}
	return err
}

func timedOut(s *step) error {
	return fmt.Errorf("timed out after %s; raise its timeout if it needs longer", s.timeout)
}

// consultation is a step that an agent answers.
type consultation struct {
	agent        string
	prompt       template
	context      []string // the steps whose output it is given
	intermediate bool
}

func (c *consultation) do(ctx context.Context, r *run, s *step) (answer string, err error) {
	prompt, err := c.prompt.expand(r.values)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	if text := strings.TrimSpace(prompt); text == "" || text[0] == '/' || text[0] == '!' { // it must not pass for a chat command
		b.WriteString("Task: ")
	}
	b.WriteString(prompt)
	for _, name := range c.context {
		fmt.Fprintf(&b, "\n\nThe result of the earlier task %q:\n%s", name, r.values[outputOf(name)])
	}
	err = bounded(ctx, s, func(ctx context.Context) (err error) {
		answer, err = r.host.Ask(ctx, Question{Agent: c.agent, Prompt: b.String(), Conversation: s.name, Intermediate: c.intermediate})
		return err
	})
	return answer, err
}

// gate is a step that a person must approve.
type gate struct {
	description template
	risk        string
	automatic   bool
}

func (g *gate) do(ctx context.Context, r *run, s *step) (string, error) {
	description, err := g.description.expand(r.values)
	if err != nil || g.automatic {
		return "", err
	}
	return "", bounded(ctx, s, func(ctx context.Context) error { return r.host.Confirm(ctx, description, g.risk) })
}
