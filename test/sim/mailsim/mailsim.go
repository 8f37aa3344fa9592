// Package mailsim is a stand-in mail provider: a real Dovecot for IMAP, and an
// SMTP server that records what the bot sends.
//
// Start at [New]. Mail is put straight into the Maildir, with the
// Authentication-Results header that a receiving server would have added.
package mailsim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/sim"
)

// The bot's account, and how its server signs Authentication-Results.
const (
	Bot      = "bot@example.net"
	Authserv = "mx.example.net"
	password = "mailsim-app-password"
)

// Server is the provider. It implements [sim.Platform].
type Server struct {
	sim.Recorder
	t                  testing.TB
	dir                string
	imapPort, smtpPort int

	mu    sync.Mutex
	mails map[string]string // by id
}

var _ sim.Platform = (*Server)(nil)

// New starts a provider that ends with the test. It skips the test if Dovecot
// is not installed, unless CI is true.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, mails: map[string]string{}}
	s.startDovecot()
	t.Cleanup(s.Close)
	s.imapPort, s.smtpPort = s.relayIMAP(), s.serveSMTP()
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal("mailsim: ", err)
	}
}

func port(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// Connection implements [sim.Platform].
func (s *Server) Connection() config.Connection {
	return config.Connection{
		Platform: "email", Token: secret.New(password),
		Own: sim.Own("email_address", Bot, "authserv_id", Authserv,
			"imap_server", "127.0.0.1", "imap_port", s.imapPort, "smtp_server", "127.0.0.1", "smtp_port", s.smtpPort),
	}
}

// Settings implements [sim.Platform].
func (s *Server) Settings() []string {
	return []string{
		"platform: email", "token: " + password, "email_address: " + Bot, "authserv_id: " + Authserv,
		"imap_server: 127.0.0.1", fmt.Sprint("imap_port: ", s.imapPort), "smtp_server: 127.0.0.1", fmt.Sprint("smtp_port: ", s.smtpPort),
	}
}

// Traits implements [sim.Platform].
func (*Server) Traits() sim.Traits {
	return sim.Traits{Quotes: true, Bots: true, Links: true, Tables: true, ForwardSource: sim.Author}
}

// User implements [sim.Platform].
func (*Server) User(n int) string { return fmt.Sprintf("user%d@example.com", n) }

// DM implements [sim.Platform].
func (*Server) DM(user string) string { return user }

// Group implements [sim.Platform]. Mail has no groups.
func (*Server) Group(int) string { return "" }

// Thread implements [sim.Platform]. Mail has no groups.
func (*Server) Thread(string) channels.Address { return channels.Address{} }

// Press implements [sim.Platform]. It always fails.
func (*Server) Press(context.Context, sim.Post, string, string) (string, error) {
	return "", errors.New("mail has no buttons")
}

// Verified returns the header lines of a mail that has passed DMARC, up to and including From.
func Verified(from string) string {
	_, domain, _ := strings.Cut(from, "@")
	return fmt.Sprintf(`Return-Path: <%[1]s>
Authentication-Results: %[3]s;
       dkim=pass header.i=@%[2]s header.s=s1 header.b="Ab/1cd+E";
       spf=pass (example.net: domain of %[1]s designates 192.0.2.1 as permitted sender) smtp.mailfrom=%[1]s;
       dmarc=pass (p=NONE sp=QUARANTINE dis=NONE) header.from=%[2]s
From: %[1]s
`, from, domain, Authserv)
}

// Say implements [sim.Platform]. Each message is a mail with no subject, in a thread of its own.
func (s *Server) Say(m sim.Message) string {
	var h mail.Header
	h.Set("To", Bot)
	s.must(h.GenerateMessageIDWithHostname("example.com"))
	if m.Bot {
		h.Set("Auto-Submitted", "auto-generated")
	}
	author := sim.Author
	if m.QuoteBot {
		author = Bot
	}
	if m.Forward {
		m.Text, m.File = "---------- Forwarded message ---------\nFrom: "+author+"\n\n"+m.Quote, m.QuoteFile
	} else if m.Quote != "" {
		m.Text += "\n\nOn Sat, Jan 2, 2027 at 9:00 AM <" + author + "> wrote:\n> " + strings.ReplaceAll(m.Quote, "\n", "\n> ")
	}
	raw := bytes.NewBufferString(Verified(m.From))
	w, err := mail.CreateWriter(raw, h)
	s.must(err)
	s.must(writeText(w, m))
	if m.File != nil {
		var fileHeader mail.AttachmentHeader
		fileHeader.SetContentType(m.File.MIME, nil)
		fileHeader.SetFilename(m.File.Name)
		part, err := w.CreateAttachment(fileHeader)
		s.must(err)
		_, err = part.Write(m.File.Data)
		s.must(errors.Join(err, part.Close()))
	}
	s.must(w.Close())
	return s.Deliver(raw.String())
}

// Deliver puts a mail in the inbox as it is, and returns its id.
func (s *Server) Deliver(raw string) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now() // Dovecot numbers new mail in the order of these names
	id = fmt.Sprintf("%d.M%06dP%d.sim", now.Unix(), now.Nanosecond()/1000, len(s.mails))
	s.mails[id] = raw
	draft := filepath.Join(s.maildir(), "tmp", id)
	s.must(os.WriteFile(draft, []byte(raw), 0o644))
	s.must(os.Rename(draft, filepath.Join(s.maildir(), "new", id)))
	return id
}

// Redeliver implements [sim.Platform], as a relay does that missed the acknowledgement.
func (s *Server) Redeliver(id string) {
	s.mu.Lock()
	raw := s.mails[id]
	s.mu.Unlock()
	s.Deliver(raw)
}

// Acked implements [sim.Observer]: the mail has been marked as read.
func (s *Server) Acked(id string) bool {
	seen, _ := filepath.Glob(filepath.Join(s.maildir(), "cur", id+"*:2,*S*"))
	return len(seen) > 0
}

// AwaitAck implements [sim.Observer].
func (s *Server) AwaitAck(ctx context.Context, id string) error {
	return s.Until(ctx, func() bool { return s.Acked(id) })
}

// Revoke implements [sim.Saboteur].
func (s *Server) Revoke() {
	s.setPassword("another")
	time.Sleep(1100 * time.Millisecond) // Dovecot looks at its password file at most once a second
	s.Recorder.Revoke()
}
