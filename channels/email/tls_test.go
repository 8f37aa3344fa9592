package email

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"go.uber.org/zap"

	"gateway/test/sim"
	"gateway/test/sim/mailsim"
)

// remote returns an adapter that takes two loopback ports for those of example.com.
func remote(s *mailsim.Server, imapPort, smtpPort int, imapAt, smtpAt string) *Adapter {
	c := s.Connection()
	maps.Copy(c.Own, sim.Own("imap_server", "example.com", "imap_port", imapPort, "smtp_server", "example.com", "smtp_port", smtpPort))
	a := New(c, zap.NewNop())
	a.dial = func(_ context.Context, network, address string) (net.Conn, error) {
		if address == fmt.Sprint("example.com:", imapPort) {
			return net.Dial(network, imapAt)
		}
		return net.Dial(network, smtpAt)
	}
	return a
}

func wantProblems(t *testing.T, a *Adapter, want string) {
	t.Helper()
	for _, check := range a.Check(t.Context(), nil) {
		if !strings.Contains(check.Problem, want) || want == "" && check.Problem != "" {
			t.Errorf("got %+v, want the problem %q", check, want)
		}
	}
}

func TestARemoteServerWithoutTLSIsRefused(t *testing.T) {
	s, _, _ := open(t)
	c := s.Connection()
	wantProblems(t, remote(s, 143, 587, fmt.Sprint("127.0.0.1:", c.Port("imap_port")), fmt.Sprint("127.0.0.1:", c.Port("smtp_port"))), "STARTTLS")
}

func TestTLSWorksOnEachPortAndNeedsATrustedCertificate(t *testing.T) {
	s, b, _ := open(t)
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	issuer.Close()
	config := &tls.Config{Certificates: issuer.TLS.Certificates}

	accounts, user := imapmemserver.New(), imapmemserver.NewUser(mailsim.Bot, s.Connection().Token.Reveal())
	b.Must(user.Create("INBOX", nil))
	accounts.AddUser(user)
	imapServer := imapserver.New(&imapserver.Options{TLSConfig: config, Logger: zap.NewStdLog(zap.NewNop()),
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return accounts.NewSession(), nil, nil
		}})
	smtpServer := s.SMTP()
	smtpServer.TLSConfig = config

	for imapPort, smtpPort := range map[int]int{143: 587, 993: 465} {
		imapAt, smtpAt := s.Listen(), s.Listen()
		if imapPort == 993 {
			imapAt, smtpAt = tls.NewListener(imapAt, config), tls.NewListener(smtpAt, config)
		}
		go func() { _ = imapServer.Serve(imapAt) }()
		go func() { _ = smtpServer.Serve(smtpAt) }()
		a := remote(s, imapPort, smtpPort, imapAt.Addr().String(), smtpAt.Addr().String())
		wantProblems(t, a, "certificate")
		a.tls.RootCAs = x509.NewCertPool()
		a.tls.RootCAs.AddCert(issuer.Certificate())
		wantProblems(t, a, "")
	}
}
