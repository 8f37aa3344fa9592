// Package telegramsim is a stand-in for the Telegram Bot API.
//
// It takes JSON, form and multipart requests, so any client library can use it.
// It keeps updates until a poll's offset confirms them, lets one poller in at a
// time, and refuses markup, text and buttons that Telegram would.
package telegramsim

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/sim"
)

// The bot's identity.
const (
	Token   = "7000000001:AAStandInTokenThatOpensNothing01234"
	BotName = "gateway_bot"
	botID   = 7000000001
)

// Ids start beyond 32 bits, as real ones do.
const (
	firstUser  = 5000000000
	firstGroup = -1001000000000
)

// Server implements [sim.Platform].
type Server struct {
	sim.Recorder
	url    string
	lastID atomic.Int64 // of messages, topics, files and presses

	diverted atomic.Pointer[func(context.Context, int64) int]

	// Guarded by the recorder's lock.
	queue
	answers map[string]*string // by press; nil until answered
	files   map[string][]byte
	moved   map[int64]int64
	menu    []string
	webhook string
}

var _ sim.Platform = (*Server)(nil)

// New starts a stand-in. Close it after use.
func New() *Server {
	s := &Server{answers: map[string]*string{}, files: map[string][]byte{}, moved: map[int64]int64{}}
	s.Serve(s.routes(), &s.url)
	return s
}

// URL returns the origin of the API.
func (s *Server) URL() string { return s.url }

// Connection implements [sim.Platform].
func (s *Server) Connection() config.Connection {
	return config.Connection{Platform: "telegram", Token: secret.New(Token), APIURL: s.url}
}

// Settings implements [sim.Platform].
func (s *Server) Settings() []string {
	return []string{"platform: telegram", `token: "` + Token + `"`, "api_url: " + s.url}
}

// Traits implements [sim.Platform].
func (*Server) Traits() sim.Traits {
	return sim.Traits{
		Groups: true, Threads: true, Quotes: true, Bots: true, RetryAfter: true,
		Links: true, Names: true, Tables: true, Places: true, Unreadable: true, QuotedFiles: true, ForwardSource: sim.Author,
	}
}

// User implements [sim.Platform].
func (*Server) User(n int) string { return decimal(firstUser + int64(n)) }

// Group implements [sim.Platform]. Every group is a forum.
func (*Server) Group(n int) string { return decimal(firstGroup - int64(n)) }

// DM implements [sim.Platform].
func (*Server) DM(user string) string { return user }

// Thread implements [sim.Platform].
func (s *Server) Thread(group string) channels.Address {
	return channels.Address{Chat: group, Thread: decimal(s.lastID.Add(1))}
}

// Migrate gives a group a new id, as becoming a supergroup does.
func (s *Server) Migrate(from, to string) { s.Update(func() { s.moved[number(from)] = number(to) }) }

// SetWebhook makes polls fail until it is called with "", or the bot deletes it.
func (s *Server) SetWebhook(url string) { s.Update(func() { s.webhook = url }) }

// Menu returns the names in the bot's command menu.
func (s *Server) Menu() (names []string) {
	s.Update(func() { names = s.menu })
	return names
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username,omitempty"`
}

func bot() *user { return &user{ID: botID, IsBot: true, FirstName: "Gateway", Username: BotName} }

func person(id string) *user { return &user{ID: number(id), FirstName: "User " + id} }

type chat struct {
	ID    int64  `json:"id"`
	Type  string `json:"type"`
	Title string `json:"title,omitempty"`
	First string `json:"first_name,omitempty"`
}

func chatOf(id string) chat {
	if strings.HasPrefix(id, "-") {
		return chat{ID: number(id), Type: "supergroup", Title: "Group " + id}
	}
	return chat{ID: number(id), Type: "private", First: person(id).FirstName}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// number returns 0, which is nobody's id, for what is not a number.
func number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
