package email

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/test/sim"
	"gateway/test/sim/mailsim"
)

func TestEachProvidersOwnHeadersAreReadAndNoOthers(t *testing.T) {
	const pass, none, spf = "; dmarc=pass header.from=example.com|", "; dmarc=none|", "; spf=pass smtp.mailfrom=example.com|"
	const bimi, fastmail = "bimi.icloud.com; bimi=skipped|", "mx3.messagingengine.com"
	for _, tt := range []struct{ imap, id, headers, refusal string }{
		{"imap.mail.me.com", "", bimi + "dmarc.icloud.com" + pass + "spf.icloud.com" + spf + "relay.example.com; auth=pass|", ""},
		{"imap.mail.me.com", "bimi.icloud.com", bimi + "dmarc.icloud.com" + pass + "spf.icloud.com" + spf, ""},
		{"imap.mail.me.com", "", bimi + "dmarc.icloud.com" + none + "spf.icloud.com" + spf + "dmarc.icloud.com" + pass, "must publish"},
		{"imap.mail.me.com", "", bimi + "spf.icloud.com" + spf + "dmarc.icloud.com" + pass, "no DMARC verdict"},
		{"imap.mail.me.com", "", bimi + "dmarc.icloud.com" + none + "dmarc.icloud.com" + pass, "more than one"},
		{"imap.mail.me.com", "", "dmarc.noticloud.com" + pass, "authserv_id is"},
		{"imap.fastmail.com", "", fastmail + "; arc=none|" + fastmail + "; spf=pass" + pass, ""},
		{"imap.fastmail.com", "", fastmail + "; arc=none|" + fastmail + spf + fastmail + pass, "no DMARC verdict"},
		{"imap.mail.yahoo.com", "", "atlas1.free.mail.yahoo.com" + pass, ""},
		{"imap.mail.yahoo.com", "", "atlas1.yahoo.com; dkim=none|atlas1.yahoo.com" + pass, "no DMARC verdict"},
		{"imap.example.net", "*.Example.net", "mx2.example.net; dmarc=pass header.from=" + ada + "|", ""},
		{"imap.example.net", "*.example.net", "mx2.example.net; dkim=none|mx2.example.net" + pass, "no DMARC verdict"},
	} {
		var header string
		for value := range strings.SplitSeq(strings.TrimSuffix(tt.headers, "|"), "|") {
			header += "Authentication-Results: " + value + "\r\n"
		}
		a := New(config.Connection{Own: sim.Own("email_address", mailsim.Bot, "imap_server", tt.imap, "authserv_id", tt.id)}, zap.NewNop())
		_, err := a.vet(strings.NewReader(header + "From: " + ada + "\r\nTo: " + mailsim.Bot + "\r\n\r\n"))
		if (err == nil) != (tt.refusal == "") || !strings.Contains(fmt.Sprint(err), tt.refusal) {
			t.Errorf("%s: got %v, want %q", tt.headers, err, tt.refusal)
		}
	}
}

func TestARefusedLoginIsRetriedOnlyIfItMayPass(t *testing.T) {
	for answer, want := range map[string]struct {
		remedy string
		final  bool
	}{
		"[ALERT] Application-specific password required (Failure)":  {"create an app password", true},
		"[ALERT] IMAP access is disabled for your domain (Failure)": {"switch IMAP on", true},
		"[ALERT] Too many simultaneous connections. (Failure)":      {"if this lasts", false},
		"LOGIN failed.": {"check email_address and token", false},
	} {
		a := New(config.Connection{Own: sim.Own("email_address", mailsim.Bot, "imap_server", "localhost", "imap_port", "143")}, zap.NewNop())
		a.dial = func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() {
				fmt.Fprint(server, "* OK [CAPABILITY IMAP4rev1] ready\r\n")
				for lines := bufio.NewScanner(server); lines.Scan(); {
					fmt.Fprintf(server, "%s NO %s\r\n", strings.Fields(lines.Text())[0], answer)
				}
			}()
			return client, nil
		}
		err := a.Run(t.Context(), nil)
		if !strings.Contains(err.Error(), want.remedy) || channels.IsFinal(err) != want.final {
			t.Errorf("%s: final is %t: %v", answer, channels.IsFinal(err), err)
		}
	}
}
