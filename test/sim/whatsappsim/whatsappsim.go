// Package whatsappsim is a stand-in for the WhatsApp Cloud API.
//
// It serves the Graph API, verifies the bot's webhook, and repeats each signed
// delivery until it is answered with 200. It refuses long text, unknown types
// of file, and sends to anyone outside the 24-hour window.
package whatsappsim

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/sim"
)

// The business's identity.
const (
	Token       = "EAAStandInAccessTokenThatOpensNothing"
	AppSecret   = "stand-in-app-secret-0123456789"
	VerifyToken = "stand-in-verify-token"
	NumberID    = "100000000000001"
	Number      = "15550000000"
)

// Server implements [sim.Platform].
type Server struct {
	sim.Recorder
	url    string
	port   int // of the bot's webhook
	lastID atomic.Int64

	// Guarded by the recorder's lock.
	said         map[string]incoming
	waiting      []string // ids, in order
	unsubscribed bool
	greeted      bool // the bot has looked itself up, and is about to listen
	open         map[string]bool
	files        map[string]*sim.File
}

var _ sim.Platform = (*Server)(nil)

// New starts a stand-in. Close it after use.
func New() *Server {
	s := &Server{port: freePort(), said: map[string]incoming{}, open: map[string]bool{}, files: map[string]*sim.File{}}
	s.Serve(s.routes(), &s.url)
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { s.callWebhook(ctx) })
	s.OnClose(func() { cancel(); wg.Wait() })
	return s
}

// freePort picks below the range that the kernel hands out, so that no
// connection takes the port while the bot is away.
func freePort() int {
	for range 100 {
		port := 10000 + rand.IntN(20000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = l.Close()
			return port
		}
	}
	panic("whatsappsim: no free port")
}

// WebhookURL returns where the bot is expected to listen.
func (s *Server) WebhookURL() string { return "http://127.0.0.1:" + strconv.Itoa(s.port) + "/webhook" }

// Connection implements [sim.Platform].
func (s *Server) Connection() config.Connection {
	return config.Connection{
		Platform: "whatsapp", Token: secret.New(Token), APIURL: s.url,
		Own: sim.Own("phone_number_id", NumberID, "verify_token", VerifyToken, "app_secret", AppSecret,
			"webhook_host", "127.0.0.1", "webhook_port", s.port, "webhook_path", "/webhook"),
	}
}

// Settings implements [sim.Platform].
func (s *Server) Settings() []string {
	return []string{
		"platform: whatsapp", "token: " + Token, "api_url: " + s.url, "phone_number_id: " + NumberID,
		"verify_token: " + VerifyToken, "app_secret: " + AppSecret, "webhook_host: 127.0.0.1", "webhook_port: " + strconv.Itoa(s.port),
	}
}

// Traits implements [sim.Platform].
func (*Server) Traits() sim.Traits { return sim.Traits{Groups: true, Places: true, Unreadable: true} }

// User implements [sim.Platform]. It is a phone number; Say also takes a user id such as US.123.
func (*Server) User(n int) string { return strconv.Itoa(15551000000 + n) }

// Group implements [sim.Platform].
func (*Server) Group(n int) string { return groupPrefix + strconv.Itoa(n) }

const groupPrefix = "Y2FwaV9ncm91cDo"

// DM implements [sim.Platform].
func (*Server) DM(user string) string { return user }

// Thread implements [sim.Platform]. There are none.
func (*Server) Thread(group string) channels.Address { return channels.Address{Chat: group} }

// Press implements [sim.Platform]. The bot sends no buttons.
func (*Server) Press(context.Context, sim.Post, string, string) (string, error) {
	return "", errors.ErrUnsupported
}

// CloseWindow lets 24 hours pass in a chat.
func (s *Server) CloseWindow(chat string) { s.Update(func() { delete(s.open, chat) }) }

func (s *Server) newID(prefix string) string { return prefix + strconv.FormatInt(s.lastID.Add(1), 10) }

// Say implements [sim.Platform].
func (s *Server) Say(m sim.Message) string {
	in := incoming{ID: s.newID("wamid."), Time: strconv.FormatInt(time.Now().Unix(), 10), Phone: m.From, UserID: "US.9" + m.From}
	if strings.Contains(m.From, ".") {
		in.Phone, in.UserID = "", m.From
	}
	if m.In.Chat != m.From {
		in.Group = m.In.Chat
	}
	if m.Mention {
		m.Text = "@" + Number + " " + m.Text
	}
	if m.Forward {
		in.Context, m.Text, m.File = &quoted{Forwarded: true}, m.Quote, m.QuoteFile
	} else if m.Quote != "" {
		in.Context = &quoted{ID: s.newID("wamid."), From: m.From}
		if m.QuoteBot {
			in.Context.From = Number
		}
	}
	switch {
	case m.Unreadable:
		in.Type = "unsupported"
	case m.Place != nil:
		in.Type, in.Location = "location", new(place(*m.Place))
	case m.File != nil:
		in.Type, in.Document = "document", &media{ID: s.keep(m.File), Name: m.File.Name, MIME: m.File.MIME, Caption: m.Text}
	default:
		in.Type, in.Text = "text", &text{Body: m.Text}
	}
	s.Update(func() {
		s.said[in.ID], s.open[cmp.Or(in.Group, m.From)] = in, true
		s.waiting = append(s.waiting, in.ID)
	})
	return in.ID
}

// Redeliver implements [sim.Platform].
func (s *Server) Redeliver(id string) {
	s.SetAcked(id, false)
	s.Update(func() { s.waiting = append(s.waiting, id) })
}
