package telegramsim

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

type message struct {
	ID       int64     `json:"message_id"`
	Date     int64     `json:"date"`
	From     *user     `json:"from,omitempty"`
	Chat     chat      `json:"chat"`
	ThreadID int64     `json:"message_thread_id,omitempty"`
	InTopic  bool      `json:"is_topic_message,omitempty"`
	NewTopic *topic    `json:"forum_topic_created,omitempty"`
	ReplyTo  *message  `json:"reply_to_message,omitempty"`
	Text     string    `json:"text,omitempty"`
	Entities []entity  `json:"entities,omitempty"`
	Caption  string    `json:"caption,omitempty"`
	Document *document `json:"document,omitempty"`

	CaptionEntities []entity `json:"caption_entities,omitempty"`
	Album           string   `json:"media_group_id,omitempty"`
	Rich            object   `json:"rich_message,omitempty"`
	Location        object   `json:"location,omitempty"`
	Story           object   `json:"story,omitempty"`
	Origin          object   `json:"forward_origin,omitempty"`
}

type topic struct {
	Name string `json:"name"`
}

type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	URL    string `json:"url,omitempty"`
	User   *user  `json:"user,omitempty"`
}

type document struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name,omitempty"`
	MIME string `json:"mime_type,omitempty"`
	Size int    `json:"file_size"`
	Path string `json:"file_path,omitempty"`
}

type callback struct {
	ID      string   `json:"id"`
	From    *user    `json:"from"`
	Message *message `json:"message"`
	Data    string   `json:"data"`
}

func newMessage(id int64, from *user, in channels.Address, text string) *message {
	return &message{
		ID: id, Date: time.Now().Unix(), From: from, Chat: chatOf(in.Chat), Text: text,
		ThreadID: number(in.Thread), InTopic: in.Thread != "",
	}
}

// Say implements [sim.Platform]. The id is the update's.
func (s *Server) Say(m sim.Message) string {
	m.In.Chat = cmp.Or(m.In.Chat, m.From)
	out := newMessage(s.lastID.Add(1), person(m.From), m.In, m.Text)
	out.From.IsBot = m.Bot
	if m.Mention {
		out.Text = "@" + BotName + " " + m.Text
		out.Entities = []entity{{Type: "mention", Length: 1 + len(BotName)}}
	} else if strings.HasPrefix(m.Text, "/") {
		out.Entities = []entity{{Type: "bot_command", Length: channels.Units(strings.Fields(m.Text)[0])}}
	}
	switch {
	case m.Quote != "" && !m.Forward:
		out.ReplyTo = newMessage(s.lastID.Add(1), nil, m.In, m.Quote)
		out.ReplyTo.From = &user{ID: firstUser - 1, FirstName: sim.Author}
		if s.attach(out.ReplyTo, m.QuoteFile); m.QuoteBot {
			out.ReplyTo.From = bot()
		}
		out.ThreadID = cmp.Or(out.ThreadID, out.ReplyTo.ID) // a chain of replies, not a topic
	case out.InTopic:
		out.ReplyTo = newMessage(out.ThreadID, bot(), m.In, "")
		out.ReplyTo.NewTopic = &topic{"Topic " + m.In.Thread}
	}
	s.compose(out, m)
	return s.Push("message", out)
}

// Press implements [sim.Platform].
func (s *Server) Press(ctx context.Context, card sim.Post, user, label string) (answer string, err error) {
	button, ok := card.Button(label)
	if !ok {
		return "", fmt.Errorf("no button %q among %v", label, card.Buttons)
	}
	id := decimal(s.lastID.Add(1))
	s.Update(func() { s.answers[id] = nil })
	s.Push("callback_query", callback{id, person(user), newMessage(number(card.ID), bot(), card.Address, card.Text), button.Payload})
	err = s.Until(ctx, func() bool {
		if s.answers[id] == nil {
			return false
		}
		answer = *s.answers[id]
		return true
	})
	return answer, err
}
