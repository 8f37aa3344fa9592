package turn

import (
	"context"
	"errors"
	"fmt"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent/llm"
	"gateway/internal/store"
)

const deniedReply = "That command needs approval and was denied."

// call is the one path from a tool call to its execution. Each pass moves the
// call's request on by one state; the turn's loop brings it back for the next.
func (t *turn) call(ctx context.Context, c llm.Call) error {
	r := t.request
	switch {
	case ctx.Err() != nil && (r == nil || r.State != store.Started):
		return ctx.Err()
	case r == nil:
		return t.propose(ctx, c)
	}
	switch r.State {
	case store.Approved:
		return t.start(ctx)
	case store.Started: // by this very run: resume never lets one through
		return t.execute(ctx)
	case store.Denied:
		return t.refused(deniedReply, r.Reason)
	case store.TimedOut:
		return t.refused("Nobody approved that command in time, so it was not run.", "")
	case store.Cancelled:
		return t.refused("That command was cancelled, and not run.", r.Reason)
	}
	return fmt.Errorf("request %s is %s, and its turn should not be running", r.ID, r.State)
}

// propose checks a new call, puts it to policy, and stores its request.
func (t *turn) propose(ctx context.Context, c llm.Call) error {
	tool, action, err := t.check(ctx, c)
	if err != nil {
		return t.reject(err.Error())
	}
	policy, verdict, err := t.judge(ctx, tool, &action)
	if err != nil {
		return err
	}
	if verdict.Outcome == approval.Run && tool.ReadOnly {
		t.transcript.answer(t.useTool(ctx, tool, action).Output) // safe to repeat, so it needs no record
		return nil
	}
	if verdict.Outcome == approval.Ask && action.Script == "" && len(action.Arguments) > maxCommand {
		return t.reject(rejected + "they are over 16 KiB, too long to show for approval; do the work in smaller pieces")
	}

	r := &store.Request{Turn: t.row.ID, CallIndex: t.transcript.count(llm.Tool), Origin: t.origin(), Action: action}
	state := store.Running
	switch verdict.Outcome {
	case approval.Ask:
		state = store.Waiting
		t.settleDraft("…")
	case approval.Deny:
		t.withNextSave(func(tx *store.Tx) error { return t.Broker.Open(tx, policy, verdict, r) })
		if verdict.Unasked {
			return t.refused(deniedReply, verdict.Why)
		}
		return t.reject("Not allowed: " + verdict.Why + ".")
	}
	err = t.save(state, func(tx *store.Tx) error {
		if err := soleCopy(tx, r); err != nil {
			return err
		}
		return t.Broker.Open(tx, policy, verdict, r)
	})
	switch {
	case err != nil:
		return t.unlessBusy(err)
	case state == store.Waiting:
		return &ending{outcome: waiting}
	}
	t.request = r
	return nil
}

// start commits an approved request as started, if the newest config still stands behind it.
func (t *turn) start(ctx context.Context) error {
	r := t.request
	objection, err := t.recheck(ctx, r)
	if err != nil {
		return err
	}
	if objection != nil {
		return t.refused("That command was approved, but not run: the settings have changed since.", objection.Error())
	}
	var started store.Request
	err = t.save(store.Running, func(tx *store.Tx) (err error) {
		if err = soleCopy(tx, r); err == nil {
			started, err = t.Broker.Start(tx, r.ID)
		}
		return err
	})
	if err != nil {
		return t.unlessBusy(err)
	}
	t.request = &started
	return nil
}

// busyError reports that a named command is running already.
type busyError struct{ running store.Request }

func (e busyError) Error() string {
	return fmt.Sprintf("/%s is already running, for %s, and one copy runs at a time", e.running.Action.Tool, approval.Requester(e.running.Origin))
}

func soleCopy(tx *store.Tx, r *store.Request) error {
	if !r.Action.Named {
		return nil
	}
	running, err := tx.RunningCopy(r.Action.Tool)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return busyError{running}
}

func (t *turn) unlessBusy(err error) error {
	if _, busy := errors.AsType[busyError](err); busy || errors.Is(err, approval.ErrTooManyPending) {
		return t.refused("That command was not run.", err.Error())
	}
	return err
}

// reject tells the model why a call was not made, so that it can try something
// else. A person who typed the call is told instead.
func (t *turn) reject(why string) error {
	t.transcript.answer(why)
	if t.transcript.typed() {
		return &ending{Denied, channels.Escape(why)}
	}
	return nil
}

// refused ends the turn on a call that will not be made.
func (t *turn) refused(reply, reason string) error {
	if reason != "" {
		reply += " Reason: " + reason
	}
	t.transcript.answer(reply)
	return &ending{Denied, channels.Escape(reply)}
}

func (t *turn) origin() store.Origin {
	q := t.question
	return store.Origin{
		Channel: t.row.Channel, Agent: t.asker.Agent, Chat: q.Chat, ChatName: q.ChatName, Thread: q.Thread, ReplyTo: q.ID,
		Direct: q.Kind == channels.DM, User: q.Sender.ID, UserName: q.Sender.Name,
	}
}
