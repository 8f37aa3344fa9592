package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/internal/tools"
	"gateway/routing"
)

// turn is one message being answered, for as long as it holds a worker.
type turn struct {
	*Engine
	router *routing.Router // the config that the turn keeps; policy always takes the newest
	row    store.Turn
	saving context.Context // outlasts an interruption, so that its outcome can be stored

	question   question
	transcript transcript
	request    *store.Request  // that of the next call, if it has one
	judged     approval.Policy // what that request was last held to
	channel    *config.Channel
	asker      approval.Asker
	agent      *agent.Agent
	past       *history
	draft      *outbox.Draft

	// What goes to the store with the next save.
	used    store.Tokens
	effects []func(*store.Tx) error
}

// ending is how a turn leaves its worker. It travels as an error, since any step may bring it.
type ending struct {
	outcome Outcome
	reply   string // Markdown
}

func (e *ending) Error() string { return e.reply }

// notice ends a turn that cannot be answered, with the reason.
func notice(markdown string) error { return &ending{Failed, markdown} }

// run takes the turn as far as it can go, and stores where that is.
func (t *turn) run(ctx context.Context) {
	err := t.drive(ctx)
	end, ended := errors.AsType[*ending](err)
	switch {
	case ended:
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrNotOwner):
		t.release(err)
		return
	case errors.Is(err, errStopped), errors.Is(context.Cause(ctx), errStopped):
		end = &ending{outcome: Stopped}
	case ctx.Err() != nil:
		t.release(context.Cause(ctx))
		return
	default:
		t.Log.Error("a turn failed", t.fields(zap.Error(err))...)
		end = &ending{Failed, "I could not answer: " + channels.Escape(t.Mask.Mask(err.Error()))}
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
			t.Log.Error("a turn panicked", t.fields(zap.Any("panic", p), zap.Stack("stack"))...)
			err = errors.New("an internal error, which is in the log")
		}
	}()
	for err = t.resume(ctx); err == nil; {
		if call, ok := t.transcript.nextCall(); ok {
			err = t.call(ctx, call)
		} else {
			err = t.think(ctx)
		}
	}
	return err
}

// resume loads all that was stored of the turn. For a new one, that is the message alone.
func (t *turn) resume(ctx context.Context) (err error) {
	if err := json.Unmarshal([]byte(t.row.Message), &t.question); err != nil {
		return err
	}
	if t.transcript, err = decodeTranscript(t.row.Transcript); err != nil {
		return err
	}
	if _, open := t.transcript.nextCall(); open {
		r, err := t.Store.Read(ctx).LastRequest(t.row.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err == nil && r.CallIndex == t.transcript.count(llm.Tool) {
			t.request = &r
		}
	}
	switch r := t.request; {
	case r != nil && (r.State == store.Started || r.State == store.Approved && t.row.Halt == store.Restored):
		return t.outcomeUnknown("the gateway stopped before it could record how this ended")
	case t.row.Halt == store.Restored:
		return notice("The gateway was restored from a backup. This message may have been dealt with since, so I have not acted on it. Send it again if you still need it.")
	case t.row.Halt != "":
		return errStopped
	}

	policy, asker, err := t.identify(ctx, t.router)
	if err != nil {
		return err
	}
	t.channel, t.asker = policy.Channel, asker
	t.openDraft(ctx)
	t.agent = t.router.Agent(ctx, t.channel, asker.Agent)
	if len(t.transcript) == 0 {
		return t.begin(ctx)
	}
	return nil
}

// identify says who the requester is under a router's config.
func (t *turn) identify(ctx context.Context, router *routing.Router) (approval.Policy, approval.Asker, error) {
	q, ch := t.question, router.Channel(t.row.Channel)
	if ch == nil {
		return approval.Policy{}, approval.Asker{}, notice("This channel is no longer in the config.")
	}
	sender := q.Sender
	sender.Bot = q.Schedule != "" // a schedule is in nobody's groups
	policy, person, err := router.Identify(ctx, ch, sender, q.directChat())
	if isScheduled(router.Config, q.Schedule) {
		person.Standing = approval.Admitted
	}
	if err == nil && (person.Standing == approval.Stranger || q.Schedule == "" && !routing.ChatAllowed(ch, q.Message)) {
		err = &ending{Denied, "You are no longer admitted here, so I have not gone on with this."}
	}
	asker := routing.Pick(policy, person, q.Message)
	asker.Scheduled = q.Schedule != ""
	return policy, asker, err
}

// begin writes the question into the transcript, and with it the call that a chat command stands for.
func (t *turn) begin(ctx context.Context) error {
	if err := t.hook(ctx, tools.Event{Kind: tools.BeforeMessage, Text: t.question.Text}); err != nil {
		return &ending{Denied, channels.Escape(err.Error())}
	}
	files := t.saveAttachments(ctx)
	command := parseCommand(t.question.Text, t.channel)
	if !command.queues {
		root, rooted := t.threadRoot(ctx)
		t.transcript = transcript{userEntry(t.question, root, files)}
		t.transcript[0].Rooted = rooted
		return nil
	}
	if t.question.Restyled {
		return notice("Part of that is formatted, so your app may have taken marks such as `__` or `||` out of it, and I have not run it. Send it again in a code block.")
	}
	call, err := command.call(fmt.Sprintf("typed_%d", t.row.ID))
	if err != nil {
		return err
	}
	if command.name == "run" && !t.channel.Shell.Allow {
		return &ending{Denied, "The shell is off on this channel. The operator can turn it on with `allow_shell: true`."}
	}
	t.transcript = transcript{userEntry(t.question, "", files), {Role: llm.Assistant, Calls: []llm.Call{call}, Typed: true}}
	return nil
}

// save commits the transcript, the turn's state, all effects so far and then
// step, together. A turn that was asked to stop can only be saved as done.
func (t *turn) save(state store.TurnState, step func(*store.Tx) error) error {
	row := t.row
	row.State, row.Transcript = state, t.transcript.encode()
	err := t.Store.Insist(t.saving, func(tx *store.Tx) error {
		if err := tx.SaveTurn(&row, t.used); err != nil {
			return err
		}
		if row.Halt != "" && state != store.Done {
			return errStopped
		}
		for _, effect := range t.effects {
			if err := effect(tx); err != nil {
				return err
			}
		}
		if step == nil {
			return nil
		}
		return step(tx)
	})
	if err == nil {
		t.used, t.effects = store.Tokens{}, nil
	}
	return err
}

func (t *turn) withNextSave(effect func(*store.Tx) error) { t.effects = append(t.effects, effect) }

// finish stores the end of the turn, and its reply, in one commit.
func (t *turn) finish(end *ending) {
	// A call with no result would make every later request to the model invalid.
	for _, open := t.transcript.nextCall(); open; _, open = t.transcript.nextCall() {
		t.transcript.answer("Not run: the turn ended first.")
	}
	if r := t.request; r != nil {
		t.withNextSave(func(tx *store.Tx) error {
			return errors.Join(t.Broker.Cancel(tx, r.ID, "", end.reply), t.Broker.Finish(tx, r.ID, nil))
		})
	}
	if posted := t.closeDraft(); posted != nil && end.reply == "" {
		t.sayInPlaceOf(posted, "Stopped.")
	} else {
		t.sayInPlaceOf(posted, end.reply)
	}
	if err := t.save(store.Done, nil); err != nil {
		t.effects = nil // the reply must not leave without the end that it announces
		t.release(err)
		return
	}
	if t.agent != nil {
		_ = t.hook(t.saving, tools.Event{Kind: tools.AfterMessage, Text: end.reply}) // it can only observe
	}
	t.ended(&t.row, end.outcome, end.reply)
}

// release leaves the turn to be resumed from its last save.
func (t *turn) release(cause error) {
	t.settleDraft("…")
	if len(t.effects) > 0 {
		_ = t.save(store.Running, nil) // a result that is known should not become unknown
	}
	t.Log.Warn("a turn is interrupted, and will be resumed", t.fields(zap.Error(cause))...)
	// If this fails too, the end of the lease frees the turn.
	_ = t.Store.Insist(t.saving, func(tx *store.Tx) error { return tx.ReleaseTurn(&t.row) })
}

func (e *Engine) ended(row *store.Turn, outcome Outcome, reply string) {
	took := time.Since(row.Received)
	metrics.Turn(row.Channel, string(outcome), took)
	e.Log.Info("turn ended", zap.Int64("turn", row.ID), zap.String("channel", row.Channel), zap.String("sender", row.Sender),
		zap.String("outcome", string(outcome)), zap.Duration("took", took))
	if e.OnEnd != nil {
		e.OnEnd(Ended{Key: row.Key, Outcome: outcome, Reply: reply})
	}
}

func (t *turn) hook(ctx context.Context, e tools.Event) error {
	e.Agent, e.Channel, e.User = t.asker.Agent, t.row.Channel, t.row.Sender
	return t.router.Tools.Hook(ctx, e)
}

func (t *turn) fields(more ...zap.Field) []zap.Field {
	return append([]zap.Field{zap.Int64("turn", t.row.ID), zap.String("channel", t.row.Channel)}, more...)
}
