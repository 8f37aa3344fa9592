// Package discordsim is a stand-in for Discord's REST API and gateway.
//
// Start at [New]. Like Discord, it keeps events only for a session that
// resumes; after a new identify they are in each chat's history alone. It has
// no acknowledgements either, so a message counts as acknowledged once it has
// been written to a socket or read from history.
package discordsim

import (
	"fmt"
	"strconv"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/sim"
)

// The bot and its one guild.
const (
	Token       = "stand-in.discord.bot-token"
	Bot         = "900000000000000001"
	BotName     = "gatewaybot"
	Application = "900000000000000002"
	Guild       = "900000000000000003"
	BotRole     = "900000000000000004"
)

// The first digit of an id tells what it is.
const (
	userID  = '1'
	groupID = '2'
	dmID    = '3'
)

// Server is the stand-in. Its state lies under the recorder's lock.
type Server struct {
	sim.Recorder
	url string

	lastID       uint64
	session      *session
	openedDMs    int
	buckets      map[string]*bucket
	counts       Counts
	behaviour    Behaviour
	threads      map[string]string // to their parents
	history      map[string][]*message
	messages     map[string]*message
	nonces       map[string]string // to message ids
	files        map[string][]byte
	roles        map[string]bool
	members      map[string]Member
	interactions map[string]*interaction // by token
	private      []private
	commands     []Command
}

var _ sim.Platform = (*Server)(nil)

// Member is someone's standing in the guild. The zero value is a member with no roles.
type Member struct {
	Roles                      []string
	Absent, Pending, ClosedDMs bool
}

// Behaviour holds the ways in which the stand-in can be difficult.
type Behaviour struct {
	NoContentIntent bool  // the privileged intent is not granted
	HideFlags       bool  // the application cannot be read
	CloseOnResume   bool  // every resume has its socket closed
	ReconnectOnOpen bool  // an identify is answered by a request to reconnect
	RefuseIdentify  bool  // an identify is answered by "invalid session"
	FailMembers     bool  // asking about a member gives a server error
	FailHistory     bool  // and so does asking for history
	FailOpenDM      bool  // or for a direct chat
	OpeningTooFast  bool  // opening one gives error 40003
	Denied          int64 // permissions that the bot lacks

	Joined time.Time     // when the bot came to the guild
	Clock  time.Duration // added to the time in new ids, which still never fall
}

// Counts are how often the bot has tried to begin a session.
type Counts struct{ Identifies, Resumes int }

// New starts a stand-in, which must be closed.
func New() *Server {
	s := &Server{
		threads: map[string]string{}, history: map[string][]*message{}, messages: map[string]*message{},
		buckets: map[string]*bucket{}, nonces: map[string]string{}, files: map[string][]byte{}, roles: map[string]bool{},
		members: map[string]Member{Bot: {Roles: []string{BotRole}}}, interactions: map[string]*interaction{},
	}
	s.Serve(s.routes(), &s.url)
	return s
}

// Connection implements [sim.Platform].
func (s *Server) Connection() config.Connection {
	return config.Connection{Platform: "discord", Token: secret.New(Token), APIURL: s.url + "/api"}
}

// Settings implements [sim.Platform].
func (s *Server) Settings() []string {
	return []string{"platform: discord", "token: " + Token, "api_url: " + s.url + "/api"}
}

// Traits implements [sim.Platform].
func (*Server) Traits() sim.Traits {
	return sim.Traits{
		Groups: true, Threads: true, Quotes: true, Bots: true, RetryAfter: true, NoAcks: true,
		Links: true, Names: true, QuotedFiles: true, ForwardSource: "#chat" + forwardedFrom,
	}
}

// User implements [sim.Platform].
func (*Server) User(n int) string { return fmt.Sprintf("%c%017d", userID, n) }

// Group implements [sim.Platform].
func (*Server) Group(n int) string { return fmt.Sprintf("%c%017d", groupID, n) }

// DM implements [sim.Platform].
func (*Server) DM(user string) string { return string(dmID) + user[1:] }

func is(kind byte, id string) bool { return len(id) == 18 && id[0] == kind }

// Thread implements [sim.Platform].
func (s *Server) Thread(group string) channels.Address {
	return s.ThreadUnder(group, "Start of a thread")
}

// ThreadUnder opens a thread under a program's alert, which has its text in an embed.
func (s *Server) ThreadUnder(group, alert string) channels.Address {
	root := &message{Chat: group, Author: user{ID: "900000000000000009", Bot: true}, Embeds: []embed{{Description: alert}}}
	s.Update(func() {
		s.file(root)
		s.threads[root.ID] = group
	})
	return channels.Address{Chat: root.ID}
}

// SetMember changes someone's standing, and creates the roles that it names.
func (s *Server) SetMember(user string, m Member) {
	s.Update(func() {
		s.members[user] = m
		for _, role := range m.Roles {
			s.roles[role] = true
		}
	})
}

// Behave replaces the stand-in's behaviour.
func (s *Server) Behave(b Behaviour) { s.Update(func() { s.behaviour = b }) }

// Counts returns the tries so far.
func (s *Server) Counts() (c Counts) {
	s.Update(func() { c = s.counts })
	return c
}

// OpenedDMs counts the requests to open a direct chat.
func (s *Server) OpenedDMs() (n int) {
	s.Update(func() { n = s.openedDMs })
	return n
}

// nextID returns a snowflake for this moment. The lock must be held.
func (s *Server) nextID() string {
	const epoch = 1420070400000
	s.lastID = max(s.lastID+1, uint64(time.Now().Add(s.behaviour.Clock).UnixMilli()-epoch)<<22)
	return strconv.FormatUint(s.lastID, 10)
}
