package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"gateway/approval"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/internal/tools"
	"gateway/internal/tools/fetch"
	"gateway/shell"
)

// MaxOutput is how much of a command's output a [Result] holds as text.
const MaxOutput = shell.SummaryLimit

func (a *attempt) prepare(ctx context.Context, p *plan) (shell.Runner, error) {
	runner, err := a.Places.Prepare(ctx, p.target(a.Source.Agent, nil), a.caller.Preparing)
	if err != nil && ctx.Err() == nil {
		metrics.Command(string(p.command.Mode), "not_run", 0)
		return nil, a.failed(err)
	}
	return runner, err
}

// commandOf returns a plan's command within the limits that its request shows.
func (a *attempt) commandOf(p *plan) shell.Command {
	c := p.command
	c.Timeout, c.Detach, c.Origin = a.Request.Limits.Timeout, a.Request.Limits.Detach, originOf(a.Request)
	return c
}

// output is where what a command writes goes, with secrets masked.
type output struct {
	masked io.WriteCloser
	whole  *shell.Capture
	screen *shell.Screen
}

func (x *Executor) newOutput() output {
	out := output{whole: shell.NewCaptureIn(x.Spool), screen: shell.NewScreen(x.Mask)}
	out.masked = x.Mask.Writer(io.MultiWriter(out.whole, out.screen))
	return out
}

// run runs a command that has started.
func (a *attempt) run(ctx context.Context, runner shell.Runner, p *plan) (Result, error) {
	r, c, out := a.Request, a.commandOf(p), a.newOutput()
	c.Env = append(c.Env, c.Origin.Variables()...)
	if c.Output == nil {
		c.Output = out.masked
	} else {
		c.Output = io.MultiWriter(c.Output, out.masked)
	}
	a.caller.Running(out.screen)
	a.unsent = false
	began := time.Now()
	gate := a.openGate(ctx, p, &c)
	stopTail := a.shareTail(ctx, p.generation.Store, out.screen)
	exit, err := runner.Run(ctx, c)
	stopTail()
	exit.Refused = gate.close(exit.Refused)
	took := time.Since(began)
	_ = out.masked.Close() // a capture takes every write
	if err != nil {
		out.whole.Close()
	}

	if errors.Is(err, shell.ErrNotSent) && !a.resent {
		a.resent, a.unsent = true, true
		return Result{}, err
	}
	metrics.Command(string(c.Mode), outcomeLabel(exit, err), took)
	switch {
	case errors.Is(err, shell.ErrOutcomeUnknown):
		return Result{}, a.unknown(r, a.caller, a.Mask.Mask(err.Error()))
	case err != nil:
		return Result{}, a.failed(err)
	}
	result := a.record(ctx, approval.Result{
		ExitCode: exit.Code, Ending: describeExit(ctx, exit, c.Timeout), Took: took, Output: out.screen.Summary(),
		Reached: a.Mask.MaskAll(exit.Reached), Refused: a.Mask.MaskAll(exit.Refused),
	})
	result.Exit, result.Whole, result.Longer = exit, out.whole, out.whole.Total() > MaxOutput
	result.Footer = joinLines(a.footer(p, result), a.reportHosts(p, gate, exit))
	return result, nil
}

// useTool makes a call that is not a command.
func (a *attempt) useTool(ctx context.Context, p *plan) (Result, error) {
	if !a.Tool.ReadOnly || a.Request != nil { // else it is safe to repeat, and needs no record
		if err := a.start(ctx, p); err != nil {
			return Result{}, err
		}
	}
	result, began := approval.Result{Ending: "done"}, time.Now()
	trailed, trail := fetch.WithTrail(ctx)
	text, err := a.Tool.Run(trailed, json.RawMessage(a.Arguments))
	a.auditFetches(trail)
	if err != nil {
		result.ExitCode, result.Ending, text = 1, "failed", "Error: "+err.Error()
	}
	result.Took, result.Output = time.Since(began), a.Mask.Mask(text)
	return a.record(ctx, result), nil
}

func (a *attempt) record(ctx context.Context, ended approval.Result) Result {
	result := Result{Result: ended}
	if a.Request != nil {
		result.Request = a.Request.ID
		a.caller.Later(func(tx *store.Tx) error { return a.Broker.Finish(tx, a.Request.ID, &ended) })
	}
	_ = a.hook(ctx, tools.AfterTool, ended.Output) // it can only observe
	return result
}

func (a *attempt) footer(p *plan, r Result) string {
	sentences := joinLines(strings.ToUpper(r.Ending[:1])+r.Ending[1:]+".", a.Mask.Mask(leftRunning(r.Exit)), p.timeoutNote())
	return joinLines(strings.ReplaceAll(sentences, "\n", " "), a.Mask.Mask(joinLines(r.Exit.Hints...)))
}

func leftRunning(exit shell.Exit) string {
	if len(exit.Killed) == 0 {
		return ""
	}
	return "Stopped what it had left running: " + strings.Join(exit.Killed, ", ") + "."
}

func (p *plan) timeoutNote() string {
	if !p.cut {
		return ""
	}
	return "Its timeout was cut to " + approval.Duration(p.command.Timeout) + ", the most that is allowed here."
}

func describeExit(ctx context.Context, exit shell.Exit, limit time.Duration) string {
	switch {
	case exit.TimedOut:
		return "timed out after " + approval.Duration(limit)
	case exit.Stopped:
		return fmt.Sprintf("ended early: %v", context.Cause(ctx))
	}
	return fmt.Sprintf("exit code %d", exit.Code)
}

func outcomeLabel(exit shell.Exit, err error) string {
	switch {
	case errors.Is(err, shell.ErrOutcomeUnknown):
		return "unknown"
	case err != nil:
		return "not_run"
	case exit.TimedOut:
		return "timed_out"
	case exit.Stopped:
		return "stopped"
	case exit.Code != 0:
		return "failed"
	}
	return "ok"
}
