// Package slacksim is a stand-in for Slack's Web API and Socket Mode.
//
// Start at [New]. It sends an event again until it is acknowledged, raises both
// message and app_mention for a mention, echoes the bot's own posts, and refuses
// what passes Slack's limits or the token's scopes.
package slacksim

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/sim"
)

// The bot and its workspace.
const (
	Token    = "xoxb-0000-stand-in-bot-token"
	AppToken = "xapp-1-0000-stand-in-app-token"
	Bot      = "UBOT"
	BotName  = "gatewaybot"
	Team     = "THOME"
)

// Server is the stand-in. Its state lies under the recorder's lock.
type Server struct {
	sim.Recorder
	url string

	serial     int
	lastTS     int64       // in microseconds
	queue      []*envelope // waiting for a socket
	unacked    map[string]*envelope
	sockets    map[*socket]bool
	messages   map[string]*event   // by ts
	history    map[string][]*event // by chat
	files      map[string]*sim.File
	accounts   map[string]Account
	groups     map[string][]string
	chats      map[string]Chat
	withheld   map[string]bool   // scopes
	broken     map[string]string // method to error code
	ephemerals []Ephemeral
}

var _ sim.Platform = (*Server)(nil)

// Account is what users.info tells. The zero value is a full member.
type Account struct {
	Team                               string
	Guest, SingleChannel, Bot, Deleted bool
}

// Chat is what conversations.info tells. The zero value is a channel that the bot is in.
type Chat struct {
	GroupDM, Archived, BotAbsent bool
}

// New starts a stand-in, which must be closed.
func New() *Server {
	s := &Server{
		unacked: map[string]*envelope{}, sockets: map[*socket]bool{}, messages: map[string]*event{}, history: map[string][]*event{},
		files: map[string]*sim.File{}, accounts: map[string]Account{}, groups: map[string][]string{},
		chats: map[string]Chat{}, withheld: map[string]bool{}, broken: map[string]string{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/{method}", s.serveAPI)
	mux.HandleFunc("POST /api/{method}", s.serveAPI)
	mux.HandleFunc("GET /socket", s.serveSocket)
	mux.HandleFunc("GET /files/{id}", s.serveDownload)
	mux.HandleFunc("POST /files/{id}", s.serveUpload)
	s.Serve(mux, &s.url)
	return s
}

// Connection implements [sim.Platform].
func (s *Server) Connection() config.Connection {
	return config.Connection{Platform: "slack", Token: secret.New(Token), APIURL: s.url + "/api", Own: sim.Own("app_token", AppToken)}
}

// Settings implements [sim.Platform].
func (s *Server) Settings() []string {
	return []string{"platform: slack", "token: " + Token, "app_token: " + AppToken, "api_url: " + s.url + "/api"}
}

// Traits implements [sim.Platform].
func (*Server) Traits() sim.Traits {
	return sim.Traits{
		Groups: true, Threads: true, Bots: true, RetryAfter: true,
		Links: true, Names: true, Tables: true, Unreadable: true, QuotedFiles: true, ForwardSource: sim.Author,
	}
}

// User implements [sim.Platform]. Everyone is a full member until SetAccount says otherwise.
func (*Server) User(n int) string { return fmt.Sprintf("U%08d", n) }

// Group implements [sim.Platform].
func (*Server) Group(n int) string { return fmt.Sprintf("C%08d", n) }

// DM implements [sim.Platform].
func (*Server) DM(user string) string { return "D" + strings.TrimPrefix(user, "U") }

// Thread implements [sim.Platform].
func (s *Server) Thread(group string) channels.Address {
	return s.ThreadUnder(group, "Start of a thread")
}

// ThreadUnder opens a thread under a program's alert, which has its text in an attachment.
func (s *Server) ThreadUnder(group, alert string) channels.Address {
	root := &event{Type: "message", Channel: group, TS: s.nextTS(), BotID: "BALERTS", Attachments: []attachment{{Text: escape(alert), Color: 0xe01e5a}}}
	s.file(root)
	return channels.Address{Chat: group, Thread: root.TS}
}

// SetAccount changes what kind of user someone is.
func (s *Server) SetAccount(user string, a Account) { s.Update(func() { s.accounts[user] = a }) }

// SetUserGroup creates a user group, or replaces its members.
func (s *Server) SetUserGroup(id string, members ...string) {
	s.Update(func() { s.groups[id] = members })
}

// SetChat changes what kind of chat a group is.
func (s *Server) SetChat(id string, c Chat) { s.Update(func() { s.chats[id] = c }) }

// Withhold takes a scope from the bot token.
func (s *Server) Withhold(scope string) { s.Update(func() { s.withheld[scope] = true }) }

// Break has a method fail with an error code, or work again if that is empty.
func (s *Server) Break(method, code string) { s.Update(func() { s.broken[method] = code }) }

func (s *Server) next() (n int) {
	s.Update(func() { s.serial++; n = s.serial })
	return n
}

// nextTS is this moment. One in ten ends in a zero, which a bot that takes it for a number would lose.
func (s *Server) nextTS() string {
	var now int64
	s.Update(func() { s.lastTS = max(s.lastTS+1, time.Now().UnixMicro()); now = s.lastTS })
	return fmt.Sprintf("%d.%06d", now/1e6, now%1e6)
}

// exists reports whether id is one of those that start with a letter in kinds.
func exists(id, kinds string) bool {
	return len(id) == 9 && strings.Contains(kinds, id[:1]) && strings.Trim(id[1:], "0123456789") == ""
}
