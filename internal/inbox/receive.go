package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/routing"
)

// maxQueued is how many messages may wait in one conversation.
const maxQueued = 100

// question is a message as it is stored.
type question struct {
	channels.Message
	Schedule string `json:"schedule,omitempty"` // set when a schedule sent it, and no person
}

func (q question) directChat() string {
	if q.Kind == channels.DM {
		return q.Chat
	}
	return ""
}

func (q question) recipient(channel string, turn int64) outbox.Recipient {
	return outbox.Recipient{Channel: channel, Address: q.Address, Direct: q.Kind == channels.DM, ReplyTo: q.ID, Turn: turn}
}

// arrival is a message that has passed the gate.
type arrival struct {
	question
	policy   approval.Policy
	asker    approval.Asker
	command  chatCommand // zero unless the text is one
	overhear bool        // it is not for the bot, and is kept as context only
	row      store.Turn
}

func (a *arrival) place() store.Place {
	return store.Place{Channel: a.policy.Channel.Name, Chat: a.Chat, Thread: a.Thread, Agent: a.asker.Agent}
}

// Receive admits and stores a channel's messages. Once it returns nil, each
// will be answered whatever happens to the process, or has been refused.
func (e *Engine) Receive(ctx context.Context, channel string, messages ...channels.Message) error {
	var arrivals []*arrival
	for _, m := range messages {
		a, err := e.admit(ctx, channel, m)
		if err != nil {
			return err
		}
		if a != nil {
			arrivals = append(arrivals, a)
		}
	}
	return e.accept(ctx, arrivals)
}

// admit is the gate. It returns nil for a message that is refused, or not meant for the bot.
func (e *Engine) admit(ctx context.Context, channel string, m channels.Message) (*arrival, error) {
	router := e.newest()
	ch := router.Channel(channel)
	if ch == nil || m.Sender.Bot || m.Text == "" && len(m.Attachments) == 0 && m.Quote == "" && !m.Addressed {
		return nil, nil
	}
	m.Text, m.Quote = e.Mask.Mask(m.Text), e.Mask.Mask(m.Quote)
	a := &arrival{question: question{Message: m}, command: parseCommand(m.Text, ch)}
	meant := isForBot(ch, m, a.command)
	mayFollowUp := m.FollowUp && ch.GroupPolicy != config.CommandOnly
	if !meant && !mayFollowUp && ch.GroupPolicy != config.Observe {
		return nil, nil
	}

	policy, person, err := router.Identify(ctx, ch, m.Sender, a.directChat())
	if channels.IsFinal(err) {
		e.Log.Error("a sender is refused", zap.String("channel", channel), zap.String("sender", m.Sender.ID), zap.Error(err))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	a.policy, a.asker = policy, routing.Pick(policy, person, m)
	switch allowed := routing.ChatAllowed(ch, m) || a.command.decides(); {
	case !meant && (!allowed || person.Standing == approval.Stranger):
		return nil, nil
	case !allowed:
		e.Log.Info("a message is refused: its chat is not allowed", zap.String("channel", channel), zap.String("sender", person.ID),
			zap.String("remedy", fmt.Sprintf("add %q to channels.%s.allowed_channels", m.Chat, channel)))
		return nil, nil
	case person.Standing == approval.Stranger:
		return nil, e.refuse(ctx, router, a)
	case !meant && mayFollowUp:
		if meant, err = e.Store.Read(ctx).HasSpoken(a.place(), person.ID); err != nil {
			return nil, err
		}
	}
	if a.overhear = !meant; a.overhear && ch.GroupPolicy != config.Observe {
		return nil, nil
	}
	return a, nil
}

func isForBot(ch *config.Channel, m channels.Message, command chatCommand) bool {
	switch {
	case m.Kind == channels.DM, command.known, ch.GroupPolicy == config.RespondAll:
		return true
	case ch.GroupPolicy == config.CommandOnly:
		return false
	}
	return m.Addressed
}

// refuse logs a stranger, and offers them a pairing code where the channel does that.
func (e *Engine) refuse(ctx context.Context, router *routing.Router, a *arrival) error {
	ch := a.policy.Channel
	policy, paired, err := router.Roster(ctx, ch)
	if err != nil {
		return err
	}
	admitted := routing.Admitted(policy, paired)
	pairs := routing.UnknownUsers(ch, admitted) == config.PairUnknown
	remedy := fmt.Sprintf("add %q to channels.%s.allowed_users", a.Sender.ID, ch.Name)
	if pairs {
		remedy += ", or see `gateway pair list`"
	}
	e.Log.Info("a message is refused: its sender is not admitted", zap.String("channel", ch.Name), zap.String("sender", a.Sender.ID), zap.String("remedy", remedy))
	if !pairs {
		return nil
	}
	return e.Store.Write(ctx, func(tx *store.Tx) error {
		code, err := routing.OfferCode(tx, ch.Name, a.Sender, time.Now())
		if err != nil || code == "" {
			return err
		}
		line := "gateway pair approve " + code
		if len(admitted) == 0 {
			line += " --owner"
		}
		return e.Outbox.Say(tx, a.recipient(ch.Name, 0), fmt.Sprintf("I do not know you yet. To let you in, whoever runs me can run this on the server within %s:\n%s",
			approval.Duration(routing.CodeLife), channels.Code(line)))
	})
}

// accept commits arrivals together. A turn that can start at once is claimed
// in the same transaction, which saves it a commit.
func (e *Engine) accept(ctx context.Context, arrivals []*arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	c, hired := e.crew.Load(), 0
	if c != nil {
		hired = c.hire(len(arrivals))
	}
	var claimed []store.Turn
	err := e.Store.Write(ctx, func(tx *store.Tx) error {
		claimed = nil
		for _, a := range arrivals {
			owner := ""
			if len(claimed) < hired {
				owner = c.owner
			}
			if err := e.enqueue(tx, a, owner); errors.Is(err, store.ErrDuplicate) {
				continue
			} else if err != nil {
				return err
			}
			if a.row.State == store.Running {
				claimed = append(claimed, a.row)
			}
		}
		return nil
	})
	if err != nil {
		claimed = nil
	}
	if c != nil {
		c.dismiss(hired - len(claimed))
	}
	for _, row := range claimed {
		e.launch(c, row)
	}
	if len(claimed) > 0 && len(arrivals) > 1 { // a /stop among them was relayed before its turn had a worker
		_ = e.interruptStopped(ctx, c) // failing that, the turn stops at its next save
	}
	return err
}

// enqueue stores one arrival, and answers it at once if it needs no turn.
func (e *Engine) enqueue(tx *store.Tx, a *arrival, owner string) error {
	now := time.Now()
	conversation, err := tx.Enter(a.place(), now)
	if err != nil {
		return err
	}
	open, err := tx.OpenTurns(conversation.ID)
	if err != nil {
		return err
	}
	message, err := json.Marshal(a.question)
	if err != nil {
		return err
	}
	a.row = store.Turn{Channel: a.policy.Channel.Name, Key: a.Key, Conversation: conversation.ID, Sender: a.Sender.ID,
		State: store.Done, Received: now, Message: string(message)}

	var answer func() (string, error)
	switch {
	case a.overhear:
		a.row.Remembered, a.row.Transcript = true, transcript{userEntry(a.question, "", nil)}.encode()
	case a.command.name != "" && !a.command.queues:
		answer = func() (string, error) { return e.obey(tx, a, conversation, open) }
	case len(open) > maxQueued:
		answer = func() (string, error) {
			return fmt.Sprintf("%d messages are already waiting here, so I have dropped this one. Send it again later, or /stop them.", maxQueued), nil
		}
	case a.Schedule != "" && slices.ContainsFunc(open, func(t store.OpenTurn) bool { return t.Sender == a.Sender.ID }):
		tx.After(func() {
			e.Log.Warn("a schedule skips a run, since its last has not ended", zap.String("schedule", a.Schedule))
		})
	case len(open) > 0:
		a.row.State, a.row.Remembered = store.Queued, true
	case owner != "":
		a.row.State, a.row.Remembered, a.row.Owner = store.Running, true, owner
	default:
		a.row.State, a.row.Remembered = store.Ready, true
	}
	if err := tx.Accept(&a.row); err != nil || answer == nil {
		return err
	}
	reply, err := answer()
	if err != nil {
		return err
	}
	tx.After(func() { e.ended(&a.row, Answered, reply) })
	return e.Outbox.Say(tx, a.recipient(a.row.Channel, a.row.ID), reply)
}
