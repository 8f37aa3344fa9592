package mailsim

import (
	"bytes"
	"errors"
	"io"
	"log"
	"strings"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"gateway/test/sim"
)

// SMTP returns a submission server for this provider, for a test that wants one with TLS.
func (s *Server) SMTP() *smtp.Server {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{server: s}, nil }))
	server.Domain, server.ErrorLog = Authserv, log.New(io.Discard, "", 0)
	server.MaxLineLength, server.MaxMessageBytes, server.MaxRecipients = 1000, 25_000_000, 1
	return server
}

func (s *Server) serveSMTP() int {
	server, l := s.SMTP(), s.Listen()
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(l) }() // ends when l is closed
	return port(l)
}

type session struct {
	server   *Server
	loggedIn bool
	to       string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*session) Reset()                   {}
func (*session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, name, secret string) error {
		if s.loggedIn = name == Bot && secret == password && !s.server.Revoked(); !s.loggedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn || from != Bot {
		return &smtp.SMTPError{Code: 530, Message: "Authentication required"}
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	switch s.server.Attempt(to).Kind {
	case sim.Throttled:
		return &smtp.SMTPError{Code: 450, Message: "Too many messages, try again later"}
	case sim.ServerError:
		return &smtp.SMTPError{Code: 451, Message: "Local error in processing"}
	case sim.ChatGone:
		return &smtp.SMTPError{Code: 550, Message: "No such user"}
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	parts, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	post := sim.Post{ID: parts.Header.Get("Message-Id"), ReplyTo: parts.Header.Get("In-Reply-To"), Raw: string(raw)}
	post.Chat = s.to
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			s.server.Record(post)
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part.Body)
		if err != nil {
			return err
		}
		if h, ok := part.Header.(*mail.AttachmentHeader); ok {
			name, _ := h.Filename()
			post.File = &sim.File{Name: name, MIME: h.Get("Content-Type"), Data: data}
		} else {
			post.Text = strings.TrimSuffix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
		}
	}
}
