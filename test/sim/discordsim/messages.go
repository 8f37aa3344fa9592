package discordsim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"gateway/test/sim"
)

type user struct {
	ID         string `json:"id"`
	Username   string `json:"username"`
	GlobalName string `json:"global_name,omitempty"`
	Bot        bool   `json:"bot,omitempty"`
}

func account(id string) user {
	if id == Bot {
		return user{ID: Bot, Username: BotName, Bot: true}
	}
	return user{ID: id, Username: "user" + id, GlobalName: "Name of " + id}
}

type message struct {
	ID           string   `json:"id"`
	Type         int      `json:"type"`
	Chat         string   `json:"channel_id"`
	Author       user     `json:"author"`
	Content      string   `json:"content"`
	Mentions     []user   `json:"mentions"`
	MentionRoles []string `json:"mention_roles"`
	Embeds       []embed  `json:"embeds"`
	Attachments  []object `json:"attachments"`
	Components   []object `json:"components,omitempty"`
	RepliesTo    *message `json:"referenced_message,omitempty"`
	Reference    object   `json:"message_reference,omitempty"`
	Forwards     []object `json:"message_snapshots,omitempty"`

	// Only events have these.
	ChatType *int   `json:"channel_type,omitempty"`
	Guild    string `json:"guild_id,omitempty"`
	Member   object `json:"member,omitempty"`
}

// forwardedFrom is the channel that every forward comes from.
const forwardedFrom = "299999999999999999"

var mention = regexp.MustCompile(`<@([!&]?)(\d+)>`)

// Say implements [sim.Platform]. Mentions written in Text count as such.
func (s *Server) Say(said sim.Message) string {
	m := &message{Chat: cmp.Or(said.In.Chat, s.DM(said.From)), Author: account(said.From), Content: said.Text}
	m.Author.Bot = said.Bot
	if said.Mention {
		m.Content = "<@" + Bot + "> " + m.Content
	}
	if said.Link != nil {
		m.Content += " [" + said.Link.Label + "](" + said.Link.URL + ")"
	}
	if said.Names != "" {
		m.Content += " <@" + said.Names + ">"
	}
	for _, found := range mention.FindAllStringSubmatch(m.Content, -1) {
		if found[1] == "&" {
			m.MentionRoles = append(m.MentionRoles, found[2])
		} else {
			m.Mentions = append(m.Mentions, account(found[2]))
		}
	}
	s.Update(func() {
		if said.Forward { // the copy names no author
			m.Reference = object{"type": 1, "channel_id": forwardedFrom, "guild_id": Guild, "message_id": s.nextID()}
			m.Forwards = []object{{"message": object{"content": said.Quote, "attachments": s.attach(said.QuoteFile)}}}
		} else if said.Quote != "" {
			// Its text is in components, of kinds that older libraries cannot decode.
			m.Type, m.RepliesTo = 19, &message{
				ID: s.nextID(), Chat: m.Chat, Author: user{ID: s.User(999), Username: sim.Author}, Attachments: s.attach(said.QuoteFile),
				Components: []object{{"type": 17, "components": []object{{"type": 10, "content": said.Quote}}}},
			}
			if said.QuoteBot {
				m.RepliesTo.Author = account(Bot)
			}
		}
		m.Attachments = s.attach(said.File)
		s.file(m)
		s.announce(m)
	})
	return m.ID
}

// LetIn shows a connected bot a private channel, where a message was written that it could not see.
func (s *Server) LetIn(unseen sim.Message) {
	s.Update(func() {
		s.file(&message{Chat: unseen.In.Chat, Author: account(unseen.From), Content: unseen.Text})
		s.session.dispatch("CHANNEL_UPDATE", s.chat(unseen.In.Chat), "")
	})
}

// Redeliver implements [sim.Platform].
func (s *Server) Redeliver(id string) {
	s.SetAcked(id, false)
	s.Update(func() { s.announce(s.messages[id]) })
}

// What follows needs the lock held.

func (s *Server) attach(f *sim.File) []object {
	if f == nil {
		return nil
	}
	id := s.nextID()
	s.files[id] = f.Data
	return []object{{"id": id, "filename": f.Name, "content_type": f.MIME, "size": len(f.Data), "url": s.url + "/attachments/" + id}}
}

func (s *Server) file(m *message) {
	m.ID = s.nextID()
	s.messages[m.ID] = m
	s.history[m.Chat] = append(s.history[m.Chat], m)
}

func (s *Server) announce(m *message) {
	ss := s.session
	if ss == nil {
		return
	}
	event, intent := m.seen(ss.intents&intentContent != 0), intentDirectMessages
	event.ChatType = new(s.chatType(m.Chat))
	if !is(dmID, m.Chat) {
		event.Guild, event.Member, intent = Guild, s.member(m.Author.ID), intentGuildMessages
		delete(event.Member, "user")
	}
	if ss.intents&intent != 0 {
		ss.dispatch("MESSAGE_CREATE", event, m.ID)
	}
}

// seen returns what a bot gets of m, with or without the content intent.
func (m *message) seen(content bool) message {
	seen := *m
	if !content && !is(dmID, m.Chat) && m.Author.ID != Bot && !slices.Contains(m.Mentions, account(Bot)) {
		seen.Content, seen.Embeds, seen.Attachments, seen.Components, seen.Forwards = "", nil, nil, nil, nil
	}
	if m.RepliesTo != nil {
		seen.RepliesTo = new(m.RepliesTo.seen(content))
	}
	return seen
}

func (s *Server) member(id string) object {
	m := s.members[id]
	return object{"user": account(id), "roles": append([]string{}, m.Roles...), "pending": m.Pending}
}

// chatType returns -1 for an id that is no chat.
func (s *Server) chatType(id string) int {
	switch {
	case is(groupID, id):
		return 0
	case is(dmID, id):
		return 1
	case s.threads[id] != "":
		return 11
	}
	return -1
}

func (s *Server) chat(id string) object {
	c := object{"id": id, "type": s.chatType(id)}
	if all := s.history[id]; len(all) > 0 {
		c["last_message_id"] = all[len(all)-1].ID
	}
	if !is(dmID, id) {
		const category = "900000000000000005"
		c["guild_id"], c["name"], c["parent_id"] = Guild, "chat"+id, cmp.Or(s.threads[id], category)
	}
	return c
}

func (s *Server) guild() object {
	const everything = 1<<41 - 1 - 1<<3 // but Administrator
	roles := []object{
		{"id": Guild, "permissions": "0"},
		{"id": BotRole, "permissions": fmt.Sprint(everything &^ s.behaviour.Denied), "managed": true, "tags": object{"bot_id": Bot}},
	}
	for id := range s.roles {
		roles = append(roles, object{"id": id, "name": "team-" + id, "permissions": "0"})
	}
	return object{"id": Guild, "name": "Example", "roles": roles}
}

// arrivingGuild is the guild as a session first gets it, with the chats that have been written in.
func (s *Server) arrivingGuild() object {
	channels, threads := []object{s.chat(forwardedFrom)}, []object{}
	for id := range s.history {
		if is(groupID, id) {
			channels = append(channels, s.chat(id))
		} else if s.threads[id] != "" {
			threads = append(threads, s.chat(id))
		}
	}
	g := s.guild()
	g["channels"], g["threads"], g["joined_at"] = channels, threads, s.behaviour.Joined
	return g
}
