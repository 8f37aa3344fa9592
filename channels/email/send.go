package email

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// Send implements [channels.Adapter]. The chat is the only recipient: Reply-To and Cc prove nothing.
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	mail, err := a.compose(m)
	if err != nil {
		return channels.Posted{}, &channels.Error{Err: err, Final: true}
	}
	if err := a.submit(ctx, mail); err != nil {
		return channels.Posted{}, err
	}
	return channels.Posted{Chat: m.To.Chat, ID: mail.GetMessageID()}, nil
}

func checkRecipient(address string) error {
	if !isPlainAddress(address) {
		return fault.WithRemedy(fmt.Errorf("%q is not an email address", address), "write it like ada@example.com")
	}
	return nil
}

func (a *Adapter) compose(m channels.Outgoing) (*gomail.Msg, error) {
	mail := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := checkRecipient(m.To.Chat); err != nil {
		return nil, err
	}
	err := errors.Join(mail.From(a.conn.Text("email_address")), mail.To(m.To.Chat))
	var text string
	switch {
	case m.Text != nil:
		text = m.Text.Markup
	case m.File != nil:
		name := oneLine(m.File.Name, 200)
		text = "Attached: " + name
		mail.AttachReadSeeker(name, m.File.Open())
	default:
		return nil, errors.New("only text and files can be sent by email")
	}
	mail.SetBodyString(gomail.TypeTextPlain, text)
	mail.SetMessageIDWithValue(a.messageID(m))
	mail.SetGenHeader("X-Auto-Response-Suppress", "All") // Exchange heeds only this

	if m.ReplyTo == "" {
		firstLine, _, _ := strings.Cut(text, "\n")
		mail.Subject(oneLine(firstLine, 70))
		mail.SetGenHeader("Auto-Submitted", "auto-generated")
		return mail, err
	}
	subject, references := parseReplyTo(m.ReplyTo)
	mail.Subject(subject)
	mail.SetGenHeader("Auto-Submitted", "auto-replied")
	if len(references) > 0 {
		mail.SetGenHeader(gomail.HeaderInReplyTo, references[len(references)-1])
		mail.SetGenHeader(gomail.HeaderReferences, strings.Join(references, " "))
	}
	return mail, err
}

// submit logs in to the SMTP server, and sends mail unless it is nil.
func (a *Adapter) submit(ctx context.Context, mail *gomail.Msg) error {
	ctx, cancel := context.WithTimeoutCause(ctx, channels.TransferTimeout, errSilent)
	defer cancel()
	s := server{"smtp", a.conn.Text("smtp_server"), a.conn.Port("smtp_port")}
	policy := gomail.NoTLS
	if s.security() == startTLS {
		policy = gomail.TLSMandatory
	}
	client, err := gomail.NewClient(s.host,
		gomail.WithPort(s.port), gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(a.tlsFor(s)), gomail.WithoutNoop(), gomail.WithoutRset(),
		gomail.WithTimeout(channels.CallTimeout),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return a.connect(ctx, s) }),
		// Whether there must be TLS is settled above, by a wider idea of loopback than the library's.
		gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc),
		gomail.WithUsername(a.conn.Text("email_address")), gomail.WithPassword(a.conn.Token.Reveal()))
	if err != nil {
		return a.loginFailure(ctx, s, err)
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return a.loginFailure(ctx, s, err)
	}
	defer client.CloseWithSMTPClient(session) //nolint:errcheck // a failed goodbye changes nothing
	if mail == nil {
		return nil
	}
	// A server may scan a mail for minutes, and to give up then would send it twice.
	if err = session.UpdateDeadline(channels.TransferTimeout); err == nil {
		err = client.SendWithSMTPClient(session, mail)
	}
	if mail.IsDelivered() {
		return nil
	}
	refusal, ok := errors.AsType[*gomail.SendError](err)
	return &channels.Error{Err: fmt.Errorf("sending through %s: %w", s, err), Final: ok && refusal.ErrorCode()/100 == 5}
}
