package channeltest

import (
	"context"

	"gateway/channels"
)

// Stalled is a [channels.Receiver] that holds up one chat, and every press, until it is released.
type Stalled struct {
	*Bot
	Chat     string
	Release  func()
	released <-chan struct{}
}

// Stall returns a receiver that passes on to b. The end of the test releases it too.
func (b *Bot) Stall(chat string) Stalled {
	ctx, release := context.WithCancel(b.Ctx)
	return Stalled{Bot: b, Chat: chat, Release: release, released: ctx.Done()}
}

// Receive implements [channels.Receiver].
func (s Stalled) Receive(ctx context.Context, messages ...channels.Message) error {
	if messages[0].Chat == s.Chat {
		<-s.released
	}
	return s.Bot.Receive(ctx, messages...)
}

// Press implements [channels.Receiver].
func (s Stalled) Press(ctx context.Context, p channels.Press) (channels.PressResult, error) {
	<-s.released
	return s.Bot.Press(ctx, p)
}
