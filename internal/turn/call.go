package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/execute"
	"gateway/internal/store"
	"gateway/internal/tools"
)

// call has the transcript's next call made, and writes down what came of it.
func (t *turn) call(ctx context.Context, c llm.Call) error {
	tool, offered := t.agent.Tool(c.Name)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !offered && t.request != nil:
		return t.notMade(&execute.Refusal{Kind: execute.Denied, Text: "That was not run: " + c.Name + " is no longer available here."})
	case !offered:
		return t.notMade(&execute.Refusal{Text: fmt.Sprintf("there is no tool named %q here", c.Name)})
	case c.Truncated:
		return t.notMade(&execute.Refusal{Text: execute.BadArguments + "they were cut off, or are not JSON; nothing was run"})
	case tool.Source == tools.BuiltinSource && tool.Run == nil:
		if tool.Run = t.ownTool(tool.Name); tool.Name == agent.SendFile {
			tool.Preview = t.checkSend
		}
	}
	if t.typed != nil { // the transcript has it with secrets masked
		c.Arguments = t.typed.Arguments
	}
	t.reply.openStatus(ctx, t.typed != nil)
	defer t.reply.running.Store(nil)
	result, err := t.workers.Executor.Do(ctx, execute.Call{
		Source: t.source(), Stale: t.stale, ByModel: !t.transcript.typed(), Turn: t.row.ID, Index: t.transcript.count(llm.Tool),
		Held: t.generation, Tool: tool, Arguments: c.Arguments, Request: t.request,
		Written: t.written(), Woken: t.question.Woken, Steered: t.steered(),
	}, &caller{turn: t})
	if refusal, ok := errors.AsType[*execute.Refusal](err); ok && tool.Source == agent.NamedSource {
		if c := t.policy.Channel.Command(tool.Name); c.Users.Set && !t.asker.In(c.Users) {
			name := channels.Names(ctx, t.generation.Adapters[t.row.Channel], c.Users.List...) // policy knows only ids
			refusal.Text = strings.Replace(refusal.Text, t.policy.NameUsers(c, approval.ByID), t.policy.NameUsers(c, name), 1)
		}
	}
	if err != nil {
		return t.notMade(err)
	}
	t.request = nil
	if result.Background > 0 {
		return t.startJob(result)
	}
	if result.Whole == nil {
		t.transcript.answer(result.Output)
		return nil
	}
	defer result.Whole.Close()
	return t.commandEnded(result)
}

// ownTool returns the work of a tool that needs the turn, or nil for any other.
func (t *turn) ownTool(name string) func(context.Context, json.RawMessage) (string, error) {
	switch name {
	case agent.SendFile:
		return t.sendFile
	case agent.JobOutput:
		return t.jobOutput
	case agent.StopJob:
		return t.stopJob
	}
	return nil
}

// written reports whether the operator wrote the turn's call in the config.
func (t *turn) written() bool {
	return t.typed != nil && t.question.Source.From.Via == approval.ViaSchedule
}

// source is where the turn's requests come from.
func (t *turn) source() approval.Source {
	s := t.question.Source
	if !t.transcript.typed() && !t.question.Woken { // which keeps the question that led to its job
		s.Question = cmp.Or(s.Question, channels.Cut(t.generation.Mask.Mask(t.question.Text), 300))
		s.ReadOthers = t.transcript[0].ReadOthers || t.steered() || s.From.Via == approval.ViaHook
	}
	return s
}

// steered reports whether the model had read a forwarded message or the web in this turn, when it wrote its newest step.
func (t *turn) steered() bool {
	if t.transcript.typed() {
		return false
	}
	read, fetched := t.question.Forwards(), false
	for _, e := range t.transcript {
		read = read || fetched && e.Role == llm.Assistant
		for _, c := range e.Calls {
			tool, _ := t.agent.Tool(c.Name)
			fetched = fetched || tool.ReadsWeb
		}
	}
	return read
}

// notAgain is for the model, after a command whose outcome is unknown.
const notAgain = "Do not run it again unless asked."

// notMade handles a call that has no result. It returns nil if the model may try something else.
func (t *turn) notMade(err error) error {
	if _, waits := errors.AsType[*execute.Waiting](err); waits {
		return &ending{outcome: waiting}
	}
	// A model that went on might run it again.
	if unknown, ok := errors.AsType[*execute.Unknown](err); ok {
		t.request = nil
		t.transcript.answer(strings.TrimSpace(unknown.Error() + " " + notAgain + "\n" + unknown.Servers))
		text := channels.Escape(strings.TrimSuffix(unknown.Error(), ".")) + ", and I will not run it again unless you ask.\n" +
			channels.Code(channels.Cut(unknown.Subject, 500))
		if unknown.Servers != "" {
			text += "\nEach server as it stood:\n" + channels.Code(unknown.Servers)
		}
		return notice(text)
	}
	refusal, ok := errors.AsType[*execute.Refusal](err)
	if !ok {
		return err
	}
	t.transcript.answer(refusal.Text)
	switch {
	case refusal.Kind == execute.Failed:
		return notice(channels.Escape(refusal.Text))
	case refusal.Kind == execute.Denied, t.transcript.typed():
		if why, bad := strings.CutPrefix(refusal.Text, execute.BadArguments); bad { // words that are meant for a model
			return &ending{Denied, channels.Escape("Not run: " + why + ".")}
		}
		return &ending{Denied, channels.Escape(refusal.Text)}
	}
	return nil
}

// commandEnded ends the turn with a command's result, unless a model waits for that.
func (t *turn) commandEnded(r execute.Result) error {
	r.Footer += t.uploadOutput(r, !t.transcript.typed())
	forModel := r.Footer
	if r.Unsure() { // on one of its servers, so the turn ends as it does for any unknown outcome
		forModel += " " + notAgain
		r.Footer += "\nWhere its outcome is unknown it may have run, and I will not run it again unless you ask."
	}
	t.transcript.answer(strings.TrimSpace(forModel + "\n" + r.Output))
	if !t.transcript.typed() && !r.Exit.Stopped && !r.Unsure() {
		return nil
	}
	return resultEnding(r)
}

func resultEnding(r execute.Result) error {
	outcome := Answered
	switch {
	case r.Exit.Stopped:
		outcome = Stopped
	case r.Exit.Code != 0 || r.Exit.TimedOut:
		outcome = Failed
	}
	if r.Output == "" {
		return &ending{outcome, channels.Escape(r.Footer)}
	}
	return &ending{outcome, channels.Code(strings.TrimSuffix(r.Output, "\n")) + "\n" + channels.Escape(r.Footer)}
}

// caller is a turn as an [execute.Caller], for the length of one call.
type caller struct {
	turn *turn
	told bool // that the environment is being prepared
}

func (c *caller) Commit(step func(*store.Tx) error) error { return c.turn.save(store.Running, step) }
func (c *caller) Later(step func(*store.Tx) error)        { c.turn.unsaved.add(step) }

func (c *caller) Suspend(step func(*store.Tx) error) error {
	c.turn.reply.settleDraft("…")
	c.turn.reply.closeStatus()
	return c.turn.save(store.Waiting, step)
}

func (c *caller) Preparing(string) {
	if !c.told {
		c.told = true
		c.turn.reply.say("The environment is being prepared, which can take a few minutes. Your command runs once it is ready.")
		_ = c.Commit(nil) // if it fails, the notice goes with the result
	}
}

func (c *caller) Running(output execute.Live) {
	c.turn.reply.running.Store(&command{time.Now(), output})
}
