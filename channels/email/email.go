// Package email connects a mailbox: IMAP to read it, and SMTP to answer.
//
// Start at [New]. A sender is believed only on the DMARC verdict of the
// mailbox's own server, and mail from programs is never answered. Each thread
// with each sender is a conversation. There are no cards, because DMARC proves
// a domain and not a person.
package email

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/fault"
	"gateway/channels/internal/memo"
	"gateway/config"
)

// Adapter is one mailbox.
type Adapter struct {
	conn config.Connection
	log  *zap.Logger

	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	tls      *tls.Config
	arrivals memo.Cache[[]time.Time] // of each sender's latest mails
	told     memo.Cache[bool]        // the senders who know that their mail is being dropped
}

var _ interface {
	channels.Adapter
	channels.Downloader
	channels.Checker
} = (*Adapter)(nil)

// New returns the adapter for a mailbox. It does no I/O.
func New(c config.Connection, log *zap.Logger) *Adapter {
	return &Adapter{conn: c, log: log, dial: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, tls: &tls.Config{}}
}

// Limits implements [channels.Adapter]. A question may take several mails to
// answer, and an upload grows by a third on its way to the usual 25 MB limit.
func (*Adapter) Limits() channels.Limits {
	return channels.Limits{
		Overall: channels.Pace{Count: 30, Per: time.Minute},
		PerDM:   channels.Pace{Count: 3 * mailsPerHour, Per: time.Hour},
		Upload:  17 << 20,

		BuffersUploads: true, // go-mail encodes a part before it writes any of it
	}
}

// Format implements [channels.Adapter].
func (*Adapter) Format(markdown string) []channels.Part {
	return channels.PlainText(0).Format(markdown)
}

// Check implements [channels.Checker]. It logs in to both servers.
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	checks := []channels.Check{
		fault.Check("imap", a.conn.Text("email_address"), a.withInbox(ctx, func(*inbox) error { return nil })),
		fault.Check("smtp", a.conn.Text("smtp_server"), a.submit(ctx, nil)),
	}
	for _, chat := range chats {
		checks = append(checks, fault.Check("chat "+chat, "is an address; delivery is not tested", checkRecipient(chat)))
	}
	return checks
}

// security is how a connection comes to be encrypted.
type security int

const (
	implicitTLS security = iota
	startTLS
	plaintext
)

// server is the mailbox's IMAP or SMTP server.
type server struct {
	protocol string // as its config keys begin
	host     string
	port     int
}

func (s server) String() string { return net.JoinHostPort(s.host, strconv.Itoa(s.port)) }

func (s server) security() security {
	ip, _ := netip.ParseAddr(s.host)
	switch {
	case s.port == 993 || s.port == 465:
		return implicitTLS
	case ip.IsLoopback() || s.host == "localhost":
		return plaintext
	}
	return startTLS
}

func (a *Adapter) tlsFor(s server) *tls.Config {
	c := a.tls.Clone()
	c.ServerName = s.host
	return c
}

// connect returns a connection that is closed when ctx ends, since neither library takes a context.
func (a *Adapter) connect(ctx context.Context, s server) (net.Conn, error) {
	conn, err := a.dial(ctx, "tcp", s.String())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if s.security() == implicitTLS {
		return tls.Client(conn, a.tlsFor(s)), nil
	}
	return conn, nil
}

var errSilent = errors.New("the server did not answer in time")
