package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gateway/channels"
)

type outgoing struct {
	Product       string `json:"messaging_product"`
	RecipientType string `json:"recipient_type"`
	To            string `json:"to,omitempty"`
	Recipient     string `json:"recipient,omitempty"`
	Context       ref    `json:"context,omitzero"`

	Type     string    `json:"type"`
	Text     *textBody `json:"text,omitempty"`
	Image    *media    `json:"image,omitempty"`
	Document *media    `json:"document,omitempty"`
}

type ref struct {
	MessageID string `json:"message_id"`
}

type textBody struct {
	Body    string `json:"body"`
	Preview bool   `json:"preview_url"`
}

// Send implements [channels.Adapter].
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	out := addressed(m.To.Chat)
	out.Context.MessageID = m.ReplyTo
	switch {
	case m.Text != nil:
		out.Type, out.Text = "text", &textBody{Body: m.Text.Markup}
	case m.File != nil:
		if err := a.attach(ctx, &out, m.File); err != nil {
			return channels.Posted{}, fmt.Errorf("uploading %q: %w", m.File.Name, err)
		}
	default:
		return channels.Posted{}, &channels.Error{Err: errors.New("only text and files can be sent on WhatsApp"), Final: true}
	}
	var sent struct{ Messages [1]struct{ ID string } }
	if err := a.postMessage(ctx, out, &sent); err != nil {
		return channels.Posted{}, fmt.Errorf("sending a message: %w", err)
	}
	if m.Text != nil {
		a.remember(m.To.Chat, sent.Messages[0].ID, channels.Quote{Text: m.Text.Markup})
	}
	return channels.Posted{Chat: m.To.Chat, ID: sent.Messages[0].ID}, nil
}

// addressed tells the three kinds of id apart by their form. A user id in `to`
// would be accepted, read as a phone number, and never arrive.
func addressed(chat string) outgoing {
	out := outgoing{Product: "whatsapp", RecipientType: "individual"}
	switch {
	case strings.Trim(chat, "+0123456789") == "":
		out.To = "+" + strings.TrimPrefix(chat, "+") // without it, Meta may prepend the business's country code
	case strings.Index(chat, ".") == len("US"):
		out.Recipient = chat
	default:
		out.To, out.RecipientType = chat, "group"
	}
	return out
}
