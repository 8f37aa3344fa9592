// Package inbox takes in whatever starts work: messages, chat commands, schedules and hooks.
//
// Start at [Inbox.Receive]. Nothing is acknowledged before it is stored, a
// stranger's text is never stored, and a unique key drops redeliveries.
// Package turn answers what is stored here, and reads it with [Read].
package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/config/secret"
	"gateway/internal/agent/skills"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// Inbox is the way in for all channels. Its fields are set once, and it is safe for concurrent use.
type Inbox struct {
	Store   *store.Store
	Current *generation.Current
	Broker  *broker.Broker
	Outbox  *outbox.Outbox
	Workers Workers
	Mask    *secret.Masker
	Log     *zap.Logger
	// ConsoleURL returns the address of the console's listener, or "". It is nil outside the daemon.
	ConsoleURL func() string
}

// Workers answer the turns that the inbox stores.
type Workers interface {
	// Take commits n turns together. add may hire a worker for its turn, which
	// saves that turn a commit, and Take starts those that it returns as running.
	Take(ctx context.Context, n int, add func(tx *store.Tx, i int, hire Hire) (store.Turn, error)) error
	// Answered is told of a message that needed no worker.
	Answered(row store.Turn, reply string)
	// Overheard adds to a conversation a message that is only context.
	Overheard(tx *store.Tx, row store.Turn, q Question) error
}

// arrival is a question that has passed the gate.
type arrival struct {
	Question
	key      string   // the same for each delivery of it
	joined   []string // the keys of the later parts that it holds
	stored   any      // the form that [Read] reads
	policy   approval.Policy
	asker    approval.Asker
	overhear bool // it is not for the bot, and is kept as context only
	// nameOf is set for a chat command. It gives the names of the people in its answer.
	nameOf func(id string) string
	skills []skills.Skill // for /skills
}

func (a *arrival) place() store.Place {
	return store.Place{Channel: a.Source.Channel, Chat: a.Source.Chat, Thread: a.Source.Thread, Agent: a.asker.Agent}
}

// overlapsLastRun reports whether the arrival is from a schedule whose last run, or the job that it started, has not ended.
func (a *arrival) overlapsLastRun(tx *store.Tx, open []store.OpenTurn) (bool, error) {
	from := a.Source.From
	if from.Via != approval.ViaSchedule {
		return false, nil
	}
	if busy := slices.ContainsFunc(open, func(t store.OpenTurn) bool { return t.Sender == from.ID }); busy || !a.command.queues {
		return busy, nil
	}
	running, err := tx.Running()
	return slices.ContainsFunc(running, func(r approval.Request) bool { return r.Source.From.ID == from.ID }), err
}

// accept commits arrivals together.
func (in *Inbox) accept(ctx context.Context, arrivals ...*arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	return in.Workers.Take(ctx, len(arrivals), func(tx *store.Tx, i int, hire Hire) (store.Turn, error) {
		a := *arrivals[i] // the transaction may be tried again
		row, err := in.enqueue(tx, &a, hire)
		if errors.Is(err, store.ErrDuplicate) {
			return store.Turn{}, nil
		}
		return row, err
	})
}

// enqueue stores one arrival, and answers it at once if it needs no turn.
func (in *Inbox) enqueue(tx *store.Tx, a *arrival, hire Hire) (row store.Turn, err error) {
	now, from := time.Now(), a.Source.From
	conversation, err := tx.Enter(a.place(), now)
	if err != nil {
		return row, err
	}
	open, err := tx.OpenTurns(conversation.ID)
	if err != nil {
		return row, err
	}
	earlier, err := in.earlierPart(tx, a, open)
	if err != nil {
		return row, err
	}
	overlaps, err := a.overlapsLastRun(tx, open)
	if err != nil {
		return row, err
	}
	message, err := json.Marshal(a.stored)
	if err != nil {
		return row, err
	}
	row = store.Turn{
		Channel: a.Source.Channel, Key: a.key, Conversation: conversation.ID, Sender: from.ID,
		State: store.Done, Received: now, Via: from.Via, Message: string(message),
	}

	var answer func() (string, error)
	switch {
	case a.overhear:
		row.Remembered = true
	case a.command.name != "" && !a.command.queues && from.Via == approval.ViaChat:
		answer = order{in, a, tx, conversation, open}.obey
	case from.Via == approval.ViaChat && unreadable(a.Message):
		answer = func() (string, error) { return unreadNotice(a.Message), nil }
	case overlaps:
		tx.After(func() {
			in.Log.Warn("a schedule skips a run, since its last has not ended", zap.String("schedule", a.stored.(firing).Schedule))
		})
	default:
		row.NeedsModel = !a.command.queues
		if notice, err := enterLine(tx, &row, a.asker.Agent, open, hire); err != nil {
			return row, err
		} else if notice != "" {
			answer = func() (string, error) { return notice, nil }
		}
	}
	switch err := a.accept(tx, &row, earlier); {
	case err != nil:
		return row, err
	case a.overhear:
		return row, in.Workers.Overheard(tx, row, a.Question)
	case row.State != store.Done && len(a.Message.Unread) > 0:
		return row, in.Outbox.Say(tx, outbox.To(a.Source, row.ID), unreadNotice(a.Message))
	case row.State == store.Queued && from.Via == approval.ViaChat:
		return row, in.acknowledge(tx, a, row, open)
	case answer == nil:
		return row, nil
	}
	reply, err := answer()
	if err != nil {
		return row, err
	}
	tx.After(func() { in.Workers.Answered(row, reply) })
	return row, in.Outbox.Say(tx, outbox.To(a.Source, row.ID), reply)
}
