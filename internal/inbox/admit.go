package inbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/routing"
)

// Receive admits and stores a channel's messages. Once it returns nil, each
// will be answered whatever happens to the process, or has been refused.
func (in *Inbox) Receive(ctx context.Context, channel string, messages ...channels.Message) error {
	ch := in.Current.Newest().Channel(channel)
	if ch == nil {
		return nil
	}
	whole, err := in.joinParts(ctx, ch, messages)
	if err != nil {
		return err
	}
	var arrivals []*arrival
	for _, m := range whole {
		a, err := in.admit(ctx, channel, m.Message)
		if err != nil {
			return err
		}
		if a != nil {
			a.joined, arrivals = m.joined, append(arrivals, a)
		}
	}
	return in.accept(ctx, arrivals...)
}

// masked returns m without the secrets that it holds.
func (in *Inbox) masked(m channels.Message) channels.Message {
	m.Text, m.Shown, m.Quotes = Mask(in.Mask, m.Text), Mask(in.Mask, m.Shown), slices.Clone(m.Quotes)
	for i, q := range m.Quotes {
		m.Quotes[i].From, m.Quotes[i].Text = in.Mask.Mask(q.From), Mask(in.Mask, q.Text)
	}
	return m
}

// admit is the gate. It returns nil for a message that is refused, or not meant for the bot.
func (in *Inbox) admit(ctx context.Context, channel string, m channels.Message) (*arrival, error) {
	g := in.Current.Newest()
	ch := g.Channel(channel)
	if ch == nil || m.Sender.Bot || unreadable(m) && len(m.Unread) == 0 && m.Kind != channels.DM {
		return nil, nil
	}
	m = in.masked(m)
	source := sourceOf(channel, m)
	a := &arrival{Question: Question{Source: source, Text: m.Body(), Message: m, command: parseCommand(m.Text, ch)}, key: m.Key, stored: m}
	meant := isForBot(ch, m, a.command)
	mayFollowUp := m.FollowUp && ch.GroupPolicy != config.CommandOnly
	if !meant && !mayFollowUp && ch.GroupPolicy != config.Observe {
		return nil, nil
	}

	policy, person, err := g.Identify(ctx, ch, source.Speaker())
	if channels.IsFinal(err) {
		in.Log.Error("a sender is refused", zap.String("channel", channel), zap.String("sender", m.Sender.ID), zap.Error(err))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	a.policy, a.asker = policy, routing.Pick(policy, person, source)
	switch allowed := routing.ChatAllowed(ch, source) || a.command.decides(); {
	case !meant && (!allowed || person.Standing == approval.Stranger):
		return nil, nil
	case !allowed:
		in.Log.Info("a message is refused: its chat is not allowed", zap.String("channel", channel), zap.String("sender", person.ID),
			zap.String("remedy", fmt.Sprintf("add %q to channels.%s.allowed_channels", m.Chat, channel)))
		return nil, nil
	case person.Standing == approval.Stranger:
		return nil, in.refuse(ctx, g, a)
	case !meant && mayFollowUp:
		if meant, err = in.Store.Read(ctx).HasSpoken(a.place(), person.ID); err != nil {
			return nil, err
		}
	}
	if a.overhear = !meant; a.overhear && ch.GroupPolicy != config.Observe {
		return nil, nil
	}
	return a, in.prepare(ctx, g, a)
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
func (in *Inbox) refuse(ctx context.Context, g *generation.Generation, a *arrival) error {
	ch := a.policy.Channel
	gate, err := g.Gate(ctx, ch)
	if err != nil {
		return err
	}
	admitted := gate.Admitted()
	pairs := routing.UnknownUsers(ch, admitted) == config.PairUnknown
	remedy := fmt.Sprintf("add %q to channels.%s.allowed_users", a.Source.From.ID, ch.Name)
	if pairs {
		remedy += ", or see `gateway pair list`"
	}
	in.Log.Info("a message is refused: its sender is not admitted", zap.String("channel", ch.Name), zap.String("sender", a.Source.From.ID), zap.String("remedy", remedy))
	if !pairs {
		return nil
	}
	return in.Store.Write(ctx, func(tx *store.Tx) error {
		code, err := offerCode(tx, ch.Name, a.Source.From, time.Now())
		if err != nil || code == "" {
			return err
		}
		line := "gateway pair approve " + code
		if len(admitted) == 0 {
			line += " --owner"
		}
		return in.Outbox.Say(tx, outbox.To(a.Source, 0), fmt.Sprintf("I do not know you yet. To let you in, whoever runs me can run this on the server within %s:\n%s",
			approval.Duration(routing.CodeLife), channels.Code(line)))
	})
}
