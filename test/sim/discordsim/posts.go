package discordsim

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

const (
	dangerStyle        = 4
	maxUpload          = 10 << 20
	flagSuppressEmbeds = 1 << 2
	flagEphemeral      = 1 << 6
	readHistory        = 1 << 16
)

type embed struct {
	Footer      *struct{ Text string }
	Title       string `json:"title,omitempty"`
	URL         string `json:"url,omitempty"`
	Description string `json:"description,omitempty"`
	Fields      []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields,omitempty"`
}

// body is a message as the bot sends it.
type body struct {
	Content    string
	Embeds     []embed
	Flags      int
	Components *[]struct {
		Components []struct {
			Label   string
			Style   int
			Payload string `json:"custom_id"`
		}
	}
	Allowed *struct {
		Parse, Users, Roles []string
		RepliedUser         bool `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference *struct {
		ID     string `json:"message_id"`
		Strict *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
	Nonce        string
	EnforceNonce bool `json:"enforce_nonce"`

	raw  string
	file *sim.File
}

func readBody(r *http.Request) (b body, ok bool) {
	if part, header, err := r.FormFile("files[0]"); err == nil {
		data, _ := io.ReadAll(part) // it is in memory
		b.raw, b.file = r.FormValue("payload_json"), &sim.File{Name: header.Filename, Data: data}
	} else {
		raw, _ := io.ReadAll(r.Body) // a short read fails to decode
		b.raw = string(raw)
	}
	return b, json.Unmarshal([]byte(b.raw), &b) == nil
}

// show returns post as b leaves it, and whether b is within the limits.
func (b *body) show(post sim.Post) (sim.Post, bool) {
	ok := channels.Units(b.Content) <= 2000 && len(b.Nonce) <= 25 && len(b.Embeds) <= 10
	lines, embedded := []string{visible(b.Content)}, 0
	add := func(text string, most int) string {
		n := channels.Units(text)
		ok, embedded = ok && n >= 1 && n <= most, embedded+n
		return visible(text)
	}
	post.Link, post.Notified = "", nil
	for _, e := range b.Embeds {
		if e.Title != "" { // without one, the address is not shown
			lines, post.Link = append(lines, add(e.Title, 256)), e.URL
		}
		if ok = ok && len(e.Fields) <= 25; e.Description != "" {
			lines = append(lines, add(e.Description, 4096))
		}
		for _, f := range e.Fields {
			lines = append(lines, add(f.Name, 256)+": "+add(f.Value, 1024))
		}
		if e.Footer != nil {
			add(e.Footer.Text, 2048)
			lines = append(lines, e.Footer.Text)
		}
	}
	if b.Flags&flagSuppressEmbeds != 0 {
		lines = lines[:1]
	}
	if b.Components != nil {
		post.Buttons = nil
		for _, row := range *b.Components {
			ok = ok && len(row.Components) >= 1 && len(row.Components) <= 5
			for _, c := range row.Components {
				ok = ok && channels.Units(c.Label) <= 80 && c.Payload != "" && channels.Units(c.Payload) <= 100
				post.Buttons = append(post.Buttons, sim.Button{Label: c.Label, Payload: c.Payload, Red: c.Style == dangerStyle})
			}
		}
	}
	post.Text, post.Raw = strings.Join(lines, "\n"), b.raw
	a := b.Allowed
	post.Pings = a == nil || a.Parse == nil || len(a.Parse)+len(a.Users)+len(a.Roles) > 0 || a.RepliedUser
	if a != nil {
		post.Notified = append(b.mentioned(a.Users, "<@", ""), b.mentioned(a.Roles, "<@&", "role:")...)
		ok = ok && strings.Trim(strings.Join(a.Users, "")+strings.Join(a.Roles, ""), "0123456789") == ""
	}
	return post, ok && embedded <= 6000 && (strings.TrimSpace(post.Text) != "" || post.File != nil)
}

// mentioned returns those of the allowed ids that the content mentions, since a ping takes both.
func (b *body) mentioned(allowed []string, tag, kind string) (ids []string) {
	for _, id := range allowed {
		if strings.Contains(b.Content, tag+id+">") {
			ids = append(ids, kind+id)
		}
	}
	return ids
}

// attempt returns the failure that a send must meet, or nil. Discord refuses no markup.
func (s *Server) attempt(chat string) any {
	switch fault := s.Attempt(chat, sim.Rate{Key: chat, Count: 10, Per: 5 * time.Second}, sim.Rate{Count: 50, Per: time.Second}); fault.Kind {
	case sim.Throttled:
		return failure{status: 429, Message: "You are being rate limited.", RetryAfter: fault.RetryAfter.Seconds()}
	case sim.ChatGone:
		return unknownChannel
	case sim.ServerError:
		return badGateway
	default:
		return nil
	}
}

func (s *Server) create(r *http.Request) any {
	chat := r.PathValue("chat")
	if failed := s.attempt(chat); failed != nil {
		return failed
	}
	b, decoded := readBody(r)
	post, fits := b.show(sim.Post{Address: channels.Address{Chat: chat}, File: b.file})
	if b.file != nil && len(b.file.Data) > maxUpload {
		return failure{status: 413, Code: 40005, Message: "Request entity too large"}
	}
	if !decoded || !fits {
		return invalidForm
	}
	var answer any
	s.Update(func() { answer = s.accept(&b, &post) })
	if post.ID != "" {
		s.Record(post)
	}
	return answer
}

// accept gives post an id, unless it is refused or a repeat. The lock must be held.
func (s *Server) accept(b *body, post *sim.Post) any {
	if id, ok := s.nonces[b.Nonce]; ok && b.EnforceNonce {
		return *s.messages[id]
	}
	if is(dmID, post.Chat) && s.members[string(userID)+post.Chat[1:]].ClosedDMs {
		return failure{status: 403, Code: 50007, Message: "Cannot send messages to this user"}
	}
	if ref := b.Reference; ref != nil {
		switch target := s.messages[ref.ID]; {
		case s.behaviour.Denied&readHistory != 0:
			return failure{status: 403, Code: 160002, Message: "Cannot reply without permission to read message history"}
		case target != nil && target.Chat == post.Chat:
			post.ReplyTo = ref.ID
		case ref.Strict == nil || *ref.Strict:
			return invalidForm
		}
	}
	m := &message{Chat: post.Chat, Author: account(Bot), Content: b.Content, Embeds: b.Embeds}
	s.file(m)
	s.announce(m)
	if post.ID = m.ID; b.Nonce != "" {
		s.nonces[b.Nonce] = m.ID
	}
	return *m
}

func (s *Server) edit(r *http.Request) any {
	if failed := s.attempt(r.PathValue("chat")); failed != nil {
		return failed
	}
	post, ok := s.Find(r.PathValue("chat"), r.PathValue("id"))
	if !ok {
		return unknownMessage
	}
	b, decoded := readBody(r)
	if post, ok = b.show(post); !ok || !decoded {
		return invalidForm
	}
	s.Record(post)
	return object{"id": post.ID, "channel_id": post.Chat}
}
