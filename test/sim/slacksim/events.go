package slacksim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"gateway/test/sim"
)

type event struct {
	Type        string       `json:"type"`
	Subtype     string       `json:"subtype,omitempty"`
	Channel     string       `json:"channel"`
	ChannelType string       `json:"channel_type,omitempty"`
	User        string       `json:"user,omitempty"`
	BotID       string       `json:"bot_id,omitempty"`
	Text        string       `json:"text"`
	TS          string       `json:"ts"`
	ThreadTS    string       `json:"thread_ts,omitempty"`
	RootAuthor  string       `json:"parent_user_id,omitempty"`
	LatestReply string       `json:"latest_reply,omitempty"`
	Files       []file       `json:"files,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
	Message     *event       `json:"message,omitempty"`
}

type file struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	MIME   string `json:"mimetype,omitempty"`
	Size   int    `json:"size,omitempty"`
	URL    string `json:"url_private,omitempty"`
	Access string `json:"file_access,omitempty"`
	Mode   string `json:"mode,omitempty"`
}

type attachment struct {
	IsMessage bool     `json:"is_msg_unfurl,omitempty"`
	IsShare   bool     `json:"is_share,omitempty"`
	Author    string   `json:"author_name,omitempty"`
	Text      string   `json:"text,omitempty"`
	Fallback  string   `json:"fallback,omitempty"`
	Color     int      `json:"color,omitempty"` // the docs say a string, and some programs send a number
	Blocks    []answer `json:"blocks,omitempty"`
	Files     []file   `json:"files,omitempty"`
}

// Ephemeral is a message that one user alone sees.
type Ephemeral struct{ User, Chat, Thread, Text string }

// Say implements [sim.Platform]. The id is the message's ts. A quote becomes a shared message.
func (s *Server) Say(m sim.Message) string {
	e := &event{Type: "message", Channel: cmp.Or(m.In.Chat, s.DM(m.From)), ThreadTS: m.In.Thread, User: m.From, TS: s.nextTS(), Text: typed(m.Text)}
	if m.Mention {
		e.Text = "<@" + Bot + "> " + e.Text
	}
	if m.Bot {
		e.BotID = "BOTHER"
	}
	s.compose(e, m)
	s.file(e)
	s.Redeliver(e.TS)
	return e.TS
}

// file completes a message from what is known of its chat and thread, and keeps it.
func (s *Server) file(e *event) {
	s.Update(func() {
		switch {
		case exists(e.Channel, "D"):
			e.ChannelType = "im"
		case s.chats[e.Channel].GroupDM:
			e.ChannelType = "mpim"
		default:
			e.ChannelType = "channel"
		}
		if root := s.messages[e.ThreadTS]; root != nil {
			e.RootAuthor, root.LatestReply = root.User, e.TS
		}
		kept := *e // a reply will change it
		s.messages[e.TS], s.history[e.Channel] = &kept, append(s.history[e.Channel], &kept)
	})
}

// Redeliver implements [sim.Platform]. A message is acknowledged once all its events are.
func (s *Server) Redeliver(id string) {
	var message event
	s.Update(func() { message = *s.messages[id] })
	events := []any{message}
	if message.ChannelType != "im" && strings.Contains(message.Text, "<@"+Bot+">") {
		mention := message
		mention.Type, mention.Subtype, mention.ChannelType, mention.Files = "app_mention", "", "", nil
		if events = append(events, mention); s.next()%2 == 0 {
			slices.Reverse(events)
		}
	}
	if strings.Contains(message.Text, "<http") { // the link's preview arrives as an edit
		events = append(events, event{Type: "message", Subtype: "message_changed", Channel: message.Channel, TS: s.nextTS(), Message: &message})
	}
	s.raise(id, events...)
}

// Raise delivers an event given as JSON, and returns an id for [sim.Observer.AwaitAck].
func (s *Server) Raise(event string) string {
	id := s.nextTS()
	s.raise(id, json.RawMessage(event))
	return id
}

func (s *Server) raise(id string, events ...any) {
	s.SetAcked(id, false)
	var acks atomic.Int64
	var envelopes []*envelope
	for _, e := range events {
		wrapped := s.wrap(e)
		wrapped.done = func() {
			if acks.Add(1) == int64(len(events)) {
				s.SetAcked(id, true)
			}
		}
		envelopes = append(envelopes, wrapped)
	}
	s.enqueue(envelopes...)
}

func (s *Server) wrap(event any) *envelope {
	return s.newEnvelope("events_api", map[string]any{"type": "event_callback", "team_id": Team, "event": event})
}

// Press implements [sim.Platform]. It waits for a socket, and fails if the
// press is not acknowledged in time. For an answer after that, see [Server.AwaitEphemeral].
func (s *Server) Press(ctx context.Context, card sim.Post, user, label string) (string, error) {
	button, ok := card.Button(label)
	if !ok {
		return "", fmt.Errorf("the card has no button %q", label)
	}
	type object = map[string]any
	e := s.newEnvelope("interactive", object{
		"type":    "block_actions",
		"user":    object{"id": user, "username": strings.ToLower(user), "team_id": Team},
		"channel": object{"id": card.Chat},
		"message": object{"ts": card.ID, "thread_ts": card.Thread},
		"actions": []object{{"type": "button", "block_id": "b", "action_id": label, "value": button.Payload}},
	})
	e.once = true
	var seen int
	if err := s.Until(ctx, func() bool { seen = len(s.ephemerals); return len(s.sockets) > 0 }); err != nil {
		return "", fmt.Errorf("no socket for the press: %w", err)
	}
	s.enqueue(e)
	var answer string
	var acked bool
	err := s.Until(ctx, func() bool {
		for _, told := range s.ephemerals[seen:] {
			if told.User == user && told.Chat == card.Chat {
				answer = told.Text
			}
		}
		acked = e.acked
		return acked || e.Retry > 0
	})
	if !acked {
		return "", errors.Join(errors.New("the press was not acknowledged in time"), err)
	}
	return answer, nil
}

// AwaitEphemeral returns the first message, past or to come, that only user sees.
func (s *Server) AwaitEphemeral(ctx context.Context, user string) (found Ephemeral, err error) {
	err = s.Until(ctx, func() bool {
		i := slices.IndexFunc(s.ephemerals, func(e Ephemeral) bool { return e.User == user })
		if i >= 0 {
			found = s.ephemerals[i]
		}
		return i >= 0
	})
	return found, err
}
