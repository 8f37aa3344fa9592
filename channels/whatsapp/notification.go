package whatsapp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
)

// notification is the body of a webhook call.
type notification struct {
	Entry []struct {
		Changes []struct {
			Field string `json:"field"`
			Value change `json:"value"`
		} `json:"changes"`
	} `json:"entry"`
}

type change struct {
	Metadata struct {
		Number   string `json:"display_phone_number"`
		NumberID string `json:"phone_number_id"`
	} `json:"metadata"`
	Contacts []struct {
		Phone   string                `json:"wa_id"`
		UserID  string                `json:"user_id"`
		Profile struct{ Name string } `json:"profile"`
	} `json:"contacts"`
	Messages []incoming `json:"messages"`
	Statuses []struct {
		Phone  string    `json:"recipient_id"`
		UserID string    `json:"recipient_user_id"`
		Errors []refusal `json:"errors"`
	} `json:"statuses"`
}

type incoming struct {
	ID      string      `json:"id"`
	Time    json.Number `json:"timestamp"`
	Phone   string      `json:"from"`
	UserID  string      `json:"from_user_id"`
	Group   string      `json:"group_id"`
	Context struct {
		ID            string `json:"id"`
		From          string `json:"from"`
		Forwarded     bool   `json:"forwarded"`
		MuchForwarded bool   `json:"frequently_forwarded"`
	} `json:"context"`

	body
}

// read returns the messages to our number, and logs the sends that failed
// after they were accepted. One app's webhook hears all of its numbers.
func (a *Adapter) read(n notification) (messages []channels.Message) {
	for _, entry := range n.Entry {
		for _, c := range entry.Changes {
			if c.Field != "messages" || c.Value.Metadata.NumberID != a.conn.Text("phone_number_id") {
				continue
			}
			messages = append(messages, a.messages(c.Value)...)
			for _, status := range c.Value.Statuses {
				for _, cause := range status.Errors {
					a.log.Error("a message was accepted but not delivered",
						zap.String("chat", cmp.Or(status.Phone, status.UserID)), zap.Error(a.redact(&cause)))
				}
			}
		}
	}
	return messages
}

// messages returns those that are no notice, oldest first.
func (a *Adapter) messages(c change) (messages []channels.Message) {
	names := map[string]string{}
	for _, contact := range c.Contacts {
		names[contact.Phone], names[contact.UserID] = contact.Profile.Name, contact.Profile.Name
	}
	slices.SortStableFunc(c.Messages, func(x, y incoming) int { return cmp.Compare(x.Time, y.Time) })
	for _, in := range c.Messages {
		m := in.toMessage(c.Metadata.Number)
		m.Sender.Name = names[m.Sender.ID]
		switch {
		case m.Key == "" || m.Sender.ID == "" || in.isNotice():
		case !m.Sent.IsZero() && time.Since(m.Sent) > replyWindow:
			// Meta repeats a delivery for a week. A command would run days late, with nobody told.
			a.log.Warn("a message is ignored: it is over 24 hours old, and WhatsApp would refuse the answer", zap.String("sender", m.Sender.ID))
		default:
			a.addQuote(&m, in.Context.ID)
			messages = append(messages, m)
		}
	}
	return messages
}

func (in incoming) toMessage(ourNumber string) channels.Message {
	// People are listed by phone number, which someone with a username may withhold.
	sender := cmp.Or(in.Phone, in.UserID)
	m := channels.Message{
		Key: in.ID, ID: in.ID, Kind: channels.DM,
		Address: channels.Address{Chat: cmp.Or(in.Group, sender)},
		Sender:  channels.Sender{ID: sender},
	}
	if in.Group != "" {
		m.Kind = channels.Group
	}
	if sent, err := in.Time.Int64(); err == nil {
		m.Sent = time.Unix(sent, 0)
	}
	in.fill(&m)
	switch {
	case in.Context.Forwarded || in.Context.MuchForwarded:
		return m.AsForwarded("") // Meta does not say who wrote it
	case ourNumber == "":
		return m
	}
	m.Addressed = in.Context.From == ourNumber
	if rest, ok := strings.CutPrefix(m.Text+" ", "@"+ourNumber+" "); ok {
		m.Text, m.Addressed = strings.TrimSpace(rest), true
	}
	return m
}
