package inbox

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
)

// Press applies a tap on a card's button, through the same gate as a message.
func (in *Inbox) Press(ctx context.Context, channel string, p channels.Press) (channels.PressResult, error) {
	g := in.Current.Newest()
	ch := g.Channel(channel)
	if ch == nil {
		return channels.PressResult{Text: approval.ErrNoRequest.Error(), Refused: true}, nil
	}
	presser := approval.Person{Via: approval.ViaChat, ID: p.Sender.ID, Name: p.Sender.Name, Chat: p.Chat, Direct: p.Kind == channels.DM}
	policy, presser, err := g.Identify(ctx, ch, presser)
	if err != nil {
		return channels.PressResult{}, err
	}
	var r approval.Request
	if err = approval.ErrNotApprover; presser.Standing == approval.Admitted && !p.Sender.Bot {
		r, err = in.Broker.Decide(ctx, p.RequestID, policy, approval.Decision{Choice: p.Choice, By: presser})
	}
	if _, refused := errors.AsType[approval.Refusal](err); refused {
		in.Log.Info("a press is refused", zap.String("channel", channel), zap.String("sender", p.Sender.ID),
			zap.String("request", p.RequestID), zap.Error(err))
		return channels.PressResult{Text: err.Error(), Refused: true}, nil
	}
	return channels.PressResult{Text: approval.Status(&r)}, err
}
