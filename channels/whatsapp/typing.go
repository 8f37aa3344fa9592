package whatsapp

import (
	"context"
	"time"

	"gateway/channels"
)

func (a *Adapter) noteNewest(messages []channels.Message) {
	for _, m := range messages {
		if m.Kind == channels.DM {
			a.newest.Put(m.Chat, m.ID, time.Now())
		}
	}
}

// Typing implements [channels.Typist]. The sign is part of a read receipt, so
// it shows only in a chat that this process has heard from.
func (a *Adapter) Typing(ctx context.Context, to channels.Address) error {
	id, ok := a.newest.Get(to.Chat, replyWindow)
	if !ok {
		return nil
	}
	type indicator struct {
		Type string `json:"type"`
	}
	return a.postMessage(ctx, struct {
		Product   string    `json:"messaging_product"`
		Status    string    `json:"status"`
		MessageID string    `json:"message_id"`
		Indicator indicator `json:"typing_indicator"`
	}{"whatsapp", "read", id, indicator{"text"}}, &struct{}{})
}
