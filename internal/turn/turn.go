package turn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/app/generation"
	"gateway/internal/inbox"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/internal/wait"
)

// turn is one question being answered, for as long as it holds a worker.
type turn struct {
	workers    *Workers
	generation *generation.Generation // the one that the turn keeps; policy always takes the newest
	row        store.Turn
	saving     context.Context // outlasts an interruption, so that its outcome can be stored
	shares     *shares
	seat       seat
	unseat     func() // gives the worker back, once

	question inbox.Question
	typed    *llm.Call       // the call that the question stands for, if it is a command
	stale    bool            // the question had waited too long when a worker took it up
	policy   approval.Policy // of its own generation
	asker    approval.Asker
	agent    *agent.Agent
	past     *history
	reply    reply
	job      *jobRun // set in the turn that runs one

	transcript transcript
	saved      int               // how many of its entries are in the store
	resumed    bool              // an earlier worker had begun it
	request    *approval.Request // that of its next call, if there is one
	unsaved    unsaved
}

// ending is how a turn leaves its worker. It travels as an error, since any step may bring it.
type ending struct {
	outcome Outcome
	reply   string // Markdown
}

func (e *ending) Error() string { return e.reply }

// notice ends a turn that cannot be answered, with the reason.
func notice(markdown string) error { return &ending{Failed, markdown} }

// endingOf returns the ending that an error stands for, or nil if it is a failure.
func endingOf(err error) *ending {
	end, _ := errors.AsType[*ending](err)
	switch mistyped, _ := errors.AsType[inbox.Mistyped](err); {
	case mistyped != "":
		return &ending{Failed, string(mistyped)}
	case errors.Is(err, inbox.ErrShellOff):
		return &ending{Denied, "The shell is off on this channel. The operator can turn it on with `allow_shell: true`."}
	case errors.Is(err, generation.ErrNoChannel):
		return &ending{Failed, "This channel is no longer in the config, so I have not gone on with this."}
	case errors.Is(err, generation.ErrNotAdmitted):
		return &ending{Denied, "You are no longer admitted here, so I have not gone on with this."}
	}
	return end
}

// run takes the turn as far as it can go, and stores where that is.
func (t *turn) run(ctx context.Context) {
	err := t.drive(ctx)
	end := endingOf(err)
	switch {
	case end != nil:
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrNotOwner):
		t.release(err)
		return
	case errors.Is(err, errStopped), errors.Is(context.Cause(ctx), errStopped):
		end = &ending{outcome: Stopped}
	case ctx.Err() != nil:
		t.release(context.Cause(ctx))
		return
	default:
		t.workers.Log.Error("a turn failed", t.fields(zap.Error(err))...)
		end = &ending{Failed, "I could not answer: " + channels.Escape(t.generation.Mask.Mask(err.Error()))}
	}
	if end.outcome != waiting {
		t.finish(end)
	}
}

// drive reads the transcript and does the next step, until one ends the turn.
func (t *turn) drive(ctx context.Context) (err error) {
	defer func() {
		// A stored message that crashed the daemon would do so again at every start.
		if p := recover(); p != nil {
			t.workers.Log.Error("a turn panicked", t.fields(zap.Any("panic", p), zap.Stack("stack"))...)
			err = errors.New("an internal error, which is in the log")
		}
	}()
	for err = t.resume(ctx); err == nil; {
		if len(t.transcript) == 0 {
			err = t.begin(ctx)
		} else if call, ok := t.transcript.nextCall(); ok {
			err = t.call(ctx, call)
		} else if err = t.awaitModel(); err == nil {
			err = t.think(ctx)
		}
	}
	return err
}

// resume loads all that was stored of the turn. For a new one, that is the question alone.
func (t *turn) resume(ctx context.Context) (err error) {
	t.question, err = inbox.Read(t.generation, t.row)
	t.reply = reply{outbox: t.workers.Outbox, to: outbox.To(t.question.Source, t.row.ID), unsaved: &t.unsaved}
	if err == nil && t.question.Job != nil {
		return t.runJob(ctx, t.question.Job)
	}
	if err := cmp.Or(err, t.load(ctx)); err != nil {
		return err
	}
	switch r := t.request; {
	case r != nil && (r.State == approval.Started || r.State == approval.Approved && t.row.Halt == store.Restored):
		return t.notMade(t.workers.Executor.Lost(t.saving, r, t.row.Halt == store.Restored, &caller{turn: t}))
	case t.row.Halt == store.Restored:
		return notice("The gateway was restored from a backup. This message may have been dealt with since, " +
			"so I have not acted on it. Send it again if you still need it.")
	case t.row.Halt != "":
		return errStopped
	}

	policy, asker, err := t.generation.Asker(ctx, t.question.Source)
	if err != nil {
		return err
	}
	t.policy, t.asker, t.question.Source.Agent = policy, asker, asker.Agent
	t.stale = time.Since(t.question.Asked) > approval.Fresh
	t.reply.openDraft(ctx)
	t.agent = t.generation.Agent(ctx, t.policy.Channel, asker.Agent)
	if t.transcript.typed() {
		t.typed, err = t.question.Call(t.policy.Channel, t.row.ID)
	}
	return err
}

// load reads the transcript, and the request of its next call.
func (t *turn) load(ctx context.Context) error {
	read := t.workers.Store.Read(ctx)
	saves, err := read.Transcript(t.row.ID)
	if err != nil {
		return err
	}
	t.transcript, err = decodeTranscript(saves)
	t.saved, t.resumed = len(t.transcript), len(saves) > 0
	if _, open := t.transcript.nextCall(); err != nil || !open {
		return err
	}
	r, err := read.LastRequest(t.row.ID)
	if err == nil && r.CallIndex == t.transcript.count(llm.Tool) {
		t.request = &r
	} else if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// begin writes the question into the transcript, and with it the call that a command stands for.
func (t *turn) begin(ctx context.Context) (err error) {
	q, mask := t.question, t.generation.Mask.Mask
	q.Text = mask(q.Text)
	if err := t.hook(ctx, tools.Event{Kind: tools.BeforeMessage, Text: q.Text}); err != nil {
		return &ending{Denied, channels.Escape(err.Error())}
	}
	if t.typed, err = q.Call(t.policy.Channel, t.row.ID); err != nil {
		return err
	}
	if t.typed == nil {
		question, err := t.pose(ctx, q)
		if err == nil {
			t.transcript = transcript{question}
		}
		return err
	}
	files, err := q.SaveAttachments(ctx, t.generation, t.row.ID, t.reply.say)
	if err != nil {
		return err
	}
	shown := *t.typed
	shown.Arguments = mask(shown.Arguments)
	t.transcript = transcript{userEntry(q, files), {Role: llm.Assistant, Calls: []llm.Call{shown}, Typed: true}}
	return nil
}

// save commits the transcript's new entries, the turn's state, all that is unsaved and
// then step, together. A turn that was asked to stop can only be saved as done.
func (t *turn) save(state store.TurnState, step func(*store.Tx) error) error {
	row, added := t.row, t.transcript[t.saved:].encode()
	row.State = state
	err := t.workers.Store.Insist(t.saving, func(tx *store.Tx) error {
		if err := tx.SaveTurn(&row, t.unsaved.tokens); err != nil {
			return err
		}
		if row.Halt != "" && state != store.Done {
			return errStopped
		}
		if added != "" {
			if err := tx.Append(row.ID, t.saved, added); err != nil {
				return err
			}
		}
		if err := tx.AddUsage(t.unsaved.usage...); err != nil {
			return err
		}
		for _, earlier := range t.unsaved.steps {
			if err := earlier(tx); err != nil {
				return err
			}
		}
		if step == nil {
			return nil
		}
		return step(tx)
	})
	if err == nil {
		t.saved, t.unsaved = len(t.transcript), unsaved{}
	}
	return err
}

// finish stores the end of the turn, and its reply, in one commit.
func (t *turn) finish(end *ending) {
	if _, open := t.transcript.nextCall(); open || t.request != nil {
		t.unsaved.add(func(tx *store.Tx) error { return t.workers.Executor.Abandon(tx, t.row.ID, end.reply) })
	}
	// A call with no result would make every later request to the model invalid.
	for _, open := t.transcript.nextCall(); open; _, open = t.transcript.nextCall() {
		t.transcript.answer("Not run: the turn ended first.")
	}
	if t.transcript.count(llm.Tool) > 0 {
		t.unsaved.add(func(tx *store.Tx) error { return t.workers.Executor.Broker.EndConnections(tx, t.row.ID) })
	}
	if t.resumed { // only a turn that has waited can have been approved as a task
		t.unsaved.add(func(tx *store.Tx) error { return t.workers.Executor.Broker.EndTask(tx, t.row.ID) })
	}
	switch shown := t.reply.closeStatus(); {
	case !t.transcript.typed() && t.transcript.count(llm.Tool) > 0:
		t.reply.updateStatus(outbox.PostStatus)
	case shown, t.resumed:
		t.reply.updateStatus(outbox.EditStatus)
	}
	if t.job != nil {
		end.reply = t.endJob(*t.question.Job, end.reply)
	}
	if from := t.question.Source.From; from.Via == approval.ViaSchedule && end.reply != "" {
		end.reply = "**" + channels.Escape(from.Called()) + "**\n" + end.reply
	}
	if posted := t.reply.closeDraft(); posted != nil && end.reply == "" {
		t.reply.sayInPlaceOf(posted, "Stopped.")
	} else {
		t.reply.sayInPlaceOf(posted, end.reply)
	}
	if err := t.save(store.Done, nil); err != nil {
		t.unsaved.steps = nil // the reply must not leave without the end that it announces
		t.release(err)
		return
	}
	if t.agent != nil {
		_ = t.hook(t.saving, tools.Event{Kind: tools.AfterMessage, Text: end.reply}) // it can only observe
	}
	t.workers.ended(t.row, end.outcome, end.reply)
}

// release leaves the turn to be resumed from its last save.
func (t *turn) release(cause error) {
	t.reply.settleDraft("…")
	t.reply.closeStatus()
	if len(t.unsaved.steps) > 0 {
		_ = t.save(store.Running, nil) // a result that is known should not become unknown
	} else if usage := t.unsaved.usage; len(usage) > 0 {
		_ = t.workers.Store.Write(t.saving, func(tx *store.Tx) error { return tx.AddUsage(usage...) })
	}
	t.workers.Log.Warn("a turn is interrupted, and will be resumed", t.fields(zap.Error(cause))...)
	if errors.Is(cause, store.ErrUnavailable) || errors.Is(cause, store.ErrRefused) {
		wait.Sleep(t.saving, time.Second) // or it would be claimed, and fail, again at once
	}
	// If this fails too, the end of the lease frees the turn.
	_ = t.workers.Store.Insist(t.saving, func(tx *store.Tx) error { return tx.ReleaseTurn(&t.row) })
}

func (t *turn) hook(ctx context.Context, e tools.Event) error {
	e.Agent, e.Channel, e.User = t.asker.Agent, t.row.Channel, t.row.Sender
	return t.generation.Tools.Hook(ctx, e)
}

func (t *turn) fields(more ...zap.Field) []zap.Field {
	return append([]zap.Field{zap.Int64("turn", t.row.ID), zap.String("channel", t.row.Channel)}, more...)
}
