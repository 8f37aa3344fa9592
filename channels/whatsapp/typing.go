package whatsapp

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"gateway/channels"
)

// replyWindow is how long after a person's message the bot may write to them.
const replyWindow = 24 * time.Hour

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
	body, err := json.Marshal(struct {
		Product   string    `json:"messaging_product"`
		Status    string    `json:"status"`
		MessageID string    `json:"message_id"`
		Indicator indicator `json:"typing_indicator"`
	}{"whatsapp", "read", id, indicator{"text"}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, channels.CallTimeout)
	defer cancel()
	return a.request(ctx, http.MethodPost, a.number+"/messages", "application/json", bytes.NewReader(body), &struct{}{})
}
