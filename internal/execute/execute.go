// Package execute is the only way from a call to a run, whoever makes the call.
//
// Start at [Executor.Do]: check, judge, ask, prepare, check again, start, run,
// record. What runs is byte for byte what was judged and approved. "Started" is
// committed just before it runs, and what has started is never started again.
package execute

import (
	"context"
	"errors"
	"os"
	"time"

	"gateway/approval"
	"gateway/config/secret"
	"gateway/internal/agent"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/shell"
	"gateway/shell/ssh"
	"gateway/shell/target"
)

// Executor makes calls. Its fields are set once, and it is safe for concurrent use.
type Executor struct {
	Current *generation.Current
	Broker  *broker.Broker
	Places  Places
	Mask    *secret.Masker
	Spool   string // the folder that holds long output while its command runs
}

// Places gives out runners, as [target.Pool] does.
type Places interface {
	Prepare(ctx context.Context, t target.Target, preparing func(step string)) (shell.Runner, error)
	Describe(ctx context.Context, t target.Target) (ssh.Facts, error)
}

// Call is something that a model, a person, a schedule or a workflow wants done.
type Call struct {
	Source  approval.Source
	Stale   bool // see [approval.Asker]
	Woken   bool // see [approval.Asker]
	Steered bool // see [approval.Asker]
	InJob   bool // the caller is the job that Request was handed to
	ByModel bool // and not typed, or written by the operator
	// Turn is zero for a call that belongs to none. Index counts the turn's calls before it.
	Turn  int64
	Index int

	// Held is the generation that Tool comes from, and whose plugins see the call.
	Held      *generation.Generation
	Tool      agent.Tool
	Arguments string
	// Command, if set, is the operator's own, and runs as it is. Arguments spell it out for rules and people.
	Command *shell.Command
	// Written is set when the operator wrote Arguments in the config, as for a schedule's command.
	Written bool
	// Prompt, if set, puts a request that the running command raises to a person, in place of a card.
	Prompt func(ctx context.Context, request string)

	// Request is the one that an earlier [Executor.Do] of this call has left, as it now stands.
	Request *approval.Request
}

// Caller keeps the work that a call belongs to, so that its state and the request's are committed together.
type Caller interface {
	// Commit stores step now.
	Commit(step func(*store.Tx) error) error
	// Suspend stores step now, and with it that the work waits for a decision.
	Suspend(step func(*store.Tx) error) error
	// Later has step stored together with what the caller makes of the call's outcome.
	Later(step func(*store.Tx) error)
	// Preparing is told each step of a place that is not ready yet.
	Preparing(step string)
	// Running is given a command's output, masked, as it starts.
	Running(output Live)
}

// Live is the output of a command that is running.
type Live interface {
	// LastLines returns up to n of the newest lines.
	LastLines(n int) string
}

// errReloaded reports that the config changed between judging a call and starting it.
var errReloaded = errors.New("the config was reloaded")

// Do takes a call as far as it can go. The error is a [*Waiting] if a person has to decide,
// and Do is then called again with the decided request. It is a [*Refusal] if the call will
// not be made, and an [*Unknown] if it may have been. After any other, nothing has started.
func (x *Executor) Do(ctx context.Context, c Call, caller Caller) (Result, error) {
	a := &attempt{Executor: x, Call: c, caller: caller}
	if err := a.resume(ctx, time.Now()); err != nil {
		return Result{}, err
	}
	// Someone may have removed the workspace. If it cannot be made again, the call says that it is missing.
	_ = os.MkdirAll(x.Current.Newest().Config.Gateway.Workspace, 0o700)
	if err := a.check(ctx); err != nil {
		return Result{}, err
	}
	for {
		result, err := a.try(ctx)
		switch {
		case errors.Is(err, errReloaded), errors.Is(err, broker.ErrTaskOver), errors.Is(err, shell.ErrNotSent):
		case err != nil && a.unsent:
			return result, a.withdraw(a.Mask.Mask(err.Error()), err) // or it would stay started
		default:
			return result, err
		}
	}
}

// attempt is one call on its way. Its Request follows the store.
type attempt struct {
	*Executor
	Call
	caller Caller
	reason string // the model's
	resent bool   // a place has already vanished under this call
	unsent bool   // its request is started, and its command is known not to have been sent
}

// try makes the call under the newest config.
func (a *attempt) try(ctx context.Context) (Result, error) {
	p, err := a.clear(ctx)
	if err != nil {
		return Result{}, err
	}
	if p.request.Kind == approval.ToolCall {
		return a.useTool(ctx, p)
	}
	if p.request.Limits.Background && !a.InJob {
		return a.approveJob(ctx, p)
	}
	if len(p.call.Servers) > 0 { // each is prepared by itself, so that one that is down holds up no other
		if err := a.start(ctx, p); err != nil {
			return Result{}, err
		}
		return a.runOnServers(ctx, p), nil
	}

	runner, err := a.prepare(ctx, p)
	if err != nil {
		return Result{}, err
	}
	defer runner.Close()
	// Preparing can take minutes, in which rules, people and folders change.
	prepared := p.generation
	if p, err = a.clear(ctx); err != nil {
		return Result{}, err
	} else if p.generation != prepared {
		return Result{}, errReloaded
	}
	if err := a.start(ctx, p); err != nil {
		return Result{}, err
	}
	return a.run(ctx, runner, p)
}
