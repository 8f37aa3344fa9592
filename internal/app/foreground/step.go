package foreground

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/execute"
	"gateway/internal/store"
	"gateway/shell"
)

// Output is where a workflow's commands print. It masks secrets.
func (h *Host) Output() io.WriteCloser {
	shown := h.terminal.Output()
	return maskedOutput{h.core.Mask.Writer(shown), shown}
}

type maskedOutput struct {
	io.WriteCloser
	shown io.Closer
}

func (o maskedOutput) Close() error { return errors.Join(o.WriteCloser.Close(), o.shown.Close()) }

// Run runs a workflow's own command. The opt-in stands for its approval, so it
// meets policy as under auto-approval: rules, plugins and the safe preset still hold.
func (h *Host) Run(ctx context.Context, c shell.Command, spelt string) (shell.Exit, error) {
	arguments, err := json.Marshal(agent.CommandArguments{Command: spelt, Cwd: c.Dir})
	if err != nil {
		return shell.Exit{}, err
	}
	call := execute.Call{
		Source: approval.Source{
			From:    approval.Person{Via: approval.ViaWorkflow, ID: config.Operator},
			Channel: h.channel.Name, Agent: h.agent, Chat: config.Operator, ChatKind: channels.DM,
		},
		Held: h.core.Current.Newest(), Tool: agent.Tool{Tool: agent.ShellTool(h.channel)}, Arguments: string(arguments), Command: &c,
	}
	s := &step{Host: h, lasting: context.WithoutCancel(ctx)}
	call.Prompt = s.promptForHost
	result, err := h.core.Executor.Do(ctx, call, s)
	if waiting, ok := errors.AsType[*execute.Waiting](err); ok {
		if call.Request, err = s.decide(ctx, waiting.Request); err == nil {
			result, err = h.core.Executor.Do(ctx, call, s)
		}
	}
	result.Whole.Close()
	if refusal, ok := errors.AsType[*execute.Refusal](err); ok && refusal.Kind != execute.Failed {
		err = denial(strings.ToLower(refusal.Text[:1]) + strings.TrimSuffix(refusal.Text[1:], "."))
	}
	return result.Exit, cmp.Or(err, s.err)
}

// step is a workflow's step as an [execute.Caller]. It has no state of its own to store.
type step struct {
	*Host
	lasting context.Context // outlives an interruption
	err     error           // of a record that could not be stored

	prompting sync.Mutex // one question at a time
}

func (s *step) Commit(fn func(*store.Tx) error) error  { return s.core.Store.Write(s.lasting, fn) }
func (s *step) Suspend(fn func(*store.Tx) error) error { return s.Commit(fn) }
func (s *step) Later(fn func(*store.Tx) error)         { s.err = cmp.Or(s.err, s.Commit(fn)) }
func (s *step) Preparing(text string)                  { s.Note(text) }
func (s *step) Running(execute.Live)                   {}

// decide puts a request's card to the person at the terminal, and returns the request once it is approved.
func (s *step) decide(ctx context.Context, id string) (*approval.Request, error) {
	r, err := s.core.Store.Read(ctx).Request(id)
	if err != nil {
		return nil, err
	}
	card := approval.Card(&r)
	card.Fields = append(card.Fields, channels.Field{Label: "Asked since", Value: r.Why})
	choice, refusal := channels.Approve, s.confirm(ctx, card)
	if refusal != nil {
		choice = channels.Deny
	}
	r, err = s.core.Broker.Decide(s.lasting, id, approval.Policy{}, approval.Decision{Choice: choice, By: approval.Person{Via: approval.ViaControl}})
	return &r, cmp.Or(refusal, err)
}

// Confirm asks about a workflow's approve step.
func (h *Host) Confirm(ctx context.Context, description, risk string) error {
	return h.confirm(ctx, channels.Card{
		Title: "Go on with the workflow?", Command: channels.Visible(h.core.Mask.Mask(description)),
		Fields: []channels.Field{{Label: "Risk", Value: risk}},
	})
}

func (h *Host) confirm(ctx context.Context, card channels.Card) error {
	choice, err := h.terminal.Ask(ctx, card)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return denial("nobody approved it in time")
	case errors.Is(err, context.Canceled):
		return err
	case err != nil:
		return denial("it needs approval, and " + err.Error() + "; run the workflow in one")
	case choice != channels.Approve:
		return denial("it needs approval and was denied")
	}
	return nil
}
