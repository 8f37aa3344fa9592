package email

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"strings"

	"github.com/emersion/go-imap/v2"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

const (
	checkPassword   = "check email_address and token; Gmail, iCloud, Fastmail and Yahoo need an app password"
	needAppPassword = "create an app password in the account's security settings, and set token to it"
	enableIMAP      = "switch IMAP on in the mailbox's settings, or ask its administrator to"
)

// alerts are the lasting refusals that Gmail and Zoho tell apart only by their words. The same code, ALERT, also
// comes with "Too many simultaneous connections", which passes.
var alerts = []struct{ words, remedy string }{
	{"application-specific password", needAppPassword},
	{"log in via your web browser", needAppPassword},
	{"web login required", needAppPassword},
	{"not enabled for imap", enableIMAP},
	{"imap access is disabled", enableIMAP},
	{"yet to enable imap", enableIMAP},
	{"invalid credentials", checkPassword},
}

// judgeRefusal returns the remedy for a server's refusal of a login, if err is one, and whether the refusal will last.
func judgeRefusal(err error) (remedy string, lasts bool) {
	if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code/10 == 53 {
		return checkPassword, true
	}
	answer, ok := errors.AsType[*imap.Error](err)
	if !ok || answer.Type != imap.StatusResponseTypeNo && answer.Code == "" {
		return "", false
	}
	for _, alert := range alerts {
		if strings.Contains(strings.ToLower(answer.Text), alert.words) {
			return alert.remedy, true
		}
	}
	switch answer.Code {
	case imap.ResponseCodeAuthenticationFailed, imap.ResponseCodeAuthorizationFailed, imap.ResponseCodeExpired:
		return checkPassword, true
	case imap.ResponseCodeContactAdmin:
		return "ask the mailbox's administrator", true
	case "": // many servers do not say whether they are busy or the password is wrong
		return checkPassword, false
	}
	return "if this lasts, check the account with its provider", false
}

// loginFailure words a failure to connect and log in. It is final if the credentials were refused.
func (a *Adapter) loginFailure(ctx context.Context, s server, err error) error {
	remedy, lasts := judgeRefusal(err)
	if remedy == "" {
		remedy = fmt.Sprintf("check the network, %[1]s_server and %[1]s_port; the server must offer TLS unless it is on loopback", s.protocol)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	text := a.conn.Token.MaskIn(err.Error()) // a server may quote the command that it refuses
	return &channels.Error{Err: fault.WithRemedy(fmt.Errorf("logging in to %s: %s", s, text), remedy), Final: lasts, Unauthorized: lasts}
}
