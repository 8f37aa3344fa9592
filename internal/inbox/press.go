package turn

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
)

// Press applies a tap on a card's button, through the same gate as a message.
func (e *Engine) Press(ctx context.Context, channel string, p channels.Press) (channels.PressResult, error) {
	router := e.newest()
	ch := router.Channel(channel)
	if ch == nil {
		return channels.PressResult{Text: approval.ErrNoRequest.Error(), Refused: true}, nil
	}
	where := question{Message: channels.Message{Address: channels.Address{Chat: p.Chat}, Kind: p.Kind, Sender: p.Sender}}
	policy, person, err := router.Identify(ctx, ch, p.Sender, where.directChat())
	if err != nil {
		return channels.PressResult{}, err
	}
	var r store.Request
	if err = approval.ErrNotApprover; person.Standing == approval.Admitted {
		r, err = e.Broker.Decide(ctx, decision(policy, person, where, p.RequestID, p.Choice))
	}
	if _, refused := errors.AsType[approval.Refusal](err); refused {
		e.Log.Info("a press is refused", zap.String("channel", channel), zap.String("sender", p.Sender.ID), zap.String("request", p.RequestID), zap.Error(err))
		return channels.PressResult{Text: err.Error(), Refused: true}, nil
	}
	return channels.PressResult{Text: approval.Status(&r)}, err
}

func decision(p approval.Policy, person approval.Person, where question, request string, choice channels.Choice) approval.Decision {
	return approval.Decision{
		Request: request, Choice: choice, Person: person, Policy: p,
		By: store.Decider{Via: approval.ViaChat, User: person.ID, Name: person.Name, Chat: where.Chat, Direct: where.Kind == channels.DM},
	}
}
