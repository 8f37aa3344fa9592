package slack

import (
	"cmp"
	"context"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"

	"gateway/channels"
)

// action is a press on a button.
type action struct {
	Type    string
	User    struct{ ID, Username string }
	Channel struct{ ID string }
	Message struct {
		ThreadTS string `json:"thread_ts"`
	}
	Actions []struct{ Value string }
}

// press applies a press, and acknowledges it once it is dealt with or time is short.
func (l *listener) press(ctx context.Context, envelope string, pressed action) {
	late := time.AfterFunc(ackWithin, func() { l.ack(ctx, envelope) })
	defer func() {
		if late.Stop() {
			l.ack(ctx, envelope)
		}
	}()
	result := l.apply(ctx, pressed)
	if !result.Refused {
		return // the card shows what came of it
	}
	_, err := l.api.PostEphemeralContext(ctx, pressed.Channel.ID, pressed.User.ID,
		slack.MsgOptionText(escape(result.Text), false), slack.MsgOptionDisableMarkdown(), inThread(pressed.Message.ThreadTS))
	if err != nil {
		l.log.Warn("cannot tell a presser that the press was refused", zap.Error(classify("chat.postEphemeral", err)))
	}
}

func (l *listener) apply(ctx context.Context, pressed action) channels.PressResult {
	choice, request, ok := channels.ParsePayload(pressed.Actions[0].Value)
	if !ok {
		return channels.PressResult{Text: channels.NotOurButton, Refused: true}
	}
	lookups, cancel := context.WithTimeout(ctx, lookupWithin)
	defer cancel()
	where, _ := l.chatOf(lookups, pressed.Channel.ID, "") // Slack sends a press once, so a guess must do
	result, err := l.receiver.Press(ctx, channels.Press{
		RequestID: request,
		Choice:    choice,
		Sender:    channels.Sender{ID: pressed.User.ID, Name: cmp.Or(l.nameOf(lookups, pressed.User.ID), pressed.User.Username)},
		Chat:      pressed.Channel.ID,
		Kind:      where.kind,
	})
	if err != nil {
		l.log.Warn("press not recorded", zap.Error(err))
		return channels.PressResult{Text: channels.PressNotRecorded, Refused: true}
	}
	return result
}
