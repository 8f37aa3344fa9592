package web

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
)

func TestGuessesAreCountedPerNetworkAndForgotten(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, tt := range []struct{ guesser, same, other string }{
		{"192.0.2.1", "192.0.2.1", "192.0.2.2"},
		{"127.0.0.1", "127.9.9.9", "192.0.2.2"},
		{"2001:db8::1", "2001:db8::ffff", "2001:db8:1::1"},
	} {
		var g guesses
		for range maxGuesses {
			if g.count(netip.MustParseAddr(tt.guesser), true, now)+g.count(netip.MustParseAddr(tt.guesser), false, now) > 0 {
				t.Fatalf("%s was stopped early", tt.guesser)
			}
		}
		if wait := g.count(netip.MustParseAddr(tt.same), true, now.Add(time.Second)); wait != guessWindow-time.Second {
			t.Errorf("%s waits %v, want the rest of the window", tt.same, wait)
		}
		if g.count(netip.MustParseAddr(tt.other), true, now) > 0 || g.count(netip.MustParseAddr(tt.same), true, now.Add(guessWindow)) > 0 {
			t.Errorf("the guesses of %s count against another network, or for too long", tt.guesser)
		}
	}
}

func TestManyGuessersAreBoundedAndStillLimited(t *testing.T) {
	var g guesses
	var wait time.Duration
	from := netip.MustParseAddr("10.0.0.0")
	for range 2 * maxGuesses * 256 {
		from = from.Next()
		wait = g.count(from, false, time.Unix(1000, 0))
	}
	if len(g.tally) > maxGuessers+1 || wait == 0 {
		t.Errorf("%d networks are kept and the last waits %v, want a bound and a wait", len(g.tally), wait)
	}
}

// configured is a daemon of which only the config is asked.
type configured struct {
	Daemon
	cfg config.Config
}

func (c *configured) Config() *config.Config { return &c.cfg }

func publicGate(site Site) *gate {
	daemon := &configured{cfg: config.Config{Gateway: config.Gateway{PublicURL: "https://public.example.com"}}}
	return &gate{Server: &Server{Daemon: daemon}, site: site}
}

func TestAnExposedListenerTakesOtherNamesOnlyFromProbesAndTokens(t *testing.T) {
	g := publicGate(Site{Kind: Control, Host: "bound.example.com"})
	for _, tt := range []struct {
		url, authorization string
		want               bool
	}{
		{"http://192.0.2.1:8765/login", "", true},
		{"http://[2001:db8::1]:8765/login", "", true},
		{"http://Bound.example.com./login", "", true},
		{"http://Public.example.com/login", "", true},
		{"http://other.example.com/login", "", false},
		{"http://other.example.com/approvals", "", false},
		{"http://other.example.com/ready", "", true},
		{"http://other.example.com/metrics", "Bearer x", true},
		{"http://other.example.com/login", "Bearer x", false},
	} {
		r := httptest.NewRequest(http.MethodGet, tt.url, nil)
		r.Header.Set("Authorization", tt.authorization)
		if got := g.answersTo(r); got != tt.want {
			t.Errorf("%s with %q is answered: %t, want %t", tt.url, tt.authorization, got, tt.want)
		}
	}
}

func TestOnlyLoopbackCallersAreLocal(t *testing.T) {
	for from, want := range map[string]bool{"127.0.0.1:1": false, "[::1]:1": false, "[::ffff:127.0.0.1]:1": false, "192.0.2.1:1": true, "": true} {
		if got := (pages{publicGate(Site{})}).isRemote(&http.Request{RemoteAddr: from}); got != want {
			t.Errorf("%q is remote: %t, want %t", from, got, want)
		}
	}
}

func TestAnySignOfAProxyMakesACallerRemote(t *testing.T) {
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"} {
		if !(pages{publicGate(Site{})}).isRemote(&http.Request{RemoteAddr: "127.0.0.1:1", Header: http.Header{name: {"x"}}}) {
			t.Errorf("a request with %s counts as local", name)
		}
	}
}

func TestALoginLeadsOnlyToThisSite(t *testing.T) {
	for next, want := range map[string]string{
		"/approve/apr-1": "/approve/apr-1", "/audit?kind=denied#x": "/audit?kind=denied", "": "/", "audit": "/",
		"https://example.com": "/", "https://example.com//example.org": "/", "//example.com": "/", "///example.com": "/",
		`/\example.com`: "/%5Cexample.com", "/%2Fexample.com": "/", "/\t/example.com": "/", "javascript:x": "/",
	} {
		if got := localPath(next); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestMomentsAreAgesDatesOrTimes(t *testing.T) {
	now := time.Date(2030, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"9d": "2030-03-01T12:00:00Z", "90m": "2030-03-10T10:30:00Z", "2030-01-31": "2030-01-31T00:00:00Z", "2030-01-31T01:00:00+01:00": "2030-01-31T00:00:00Z",
		"": "", "0": "", "90": "", "-1h": "", "-1d": "", "d": "",
	} {
		got, err := parseMoment("since", text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q is %v (%v), want %q", text, got, err, want)
		}
	}
}

func TestADownloadThatFailsNeverPassesForWhole(t *testing.T) {
	for sent, want := range map[int]string{0: "the disk is full", 1 << 20: "broke off"} {
		dir, s := t.TempDir(), &Server{Log: zap.NewNop(), Mask: &secret.Masker{}}
		_, err := EnsureToken(dir)
		var l net.Listener
		if err == nil {
			l, err = ListenSocket(dir)
		}
		if err != nil {
			t.Fatal(err)
		}
		server := &httptest.Server{Listener: l, Config: &http.Server{Handler: s.respond(time.Minute, func(w http.ResponseWriter, r *http.Request) error {
			return s.download(w, r, "copy", "text/plain", func(body io.Writer) error {
				_, err := io.Copy(body, strings.NewReader(strings.Repeat("x", sent)))
				return errors.Join(err, errors.New("the disk is full"))
			})
		})}}
		server.Start()
		client, err := Dial(dir)
		if err == nil {
			err = client.Backup(t.Context(), io.Discard)
		}
		if server.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %d bytes the error is %v, want %q", sent, err, want)
		}
	}
}

func FuzzALoginStaysOnThisSite(f *testing.F) {
	for _, next := range []string{"/audit?kind=denied#x", "//example.com", `/\example.com`, "/%2F%5C", "/.//example.com", "/\t/example.com"} {
		f.Add(next)
	}
	f.Fuzz(func(t *testing.T, next string) {
		w := httptest.NewRecorder()
		http.Redirect(w, httptest.NewRequest(http.MethodGet, "/login", nil), localPath(next)+"#key=k", http.StatusSeeOther)
		// Browsers drop tabs and line breaks, and take a backslash for a slash.
		to := strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(w.Header().Get("Location"))
		if _, fragment, _ := strings.Cut(to, "#"); !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") || fragment != "key=k" {
			t.Errorf("%q leads to %q", next, to)
		}
	})
}

func FuzzAnAgeIsNeverInTheFuture(f *testing.F) {
	for _, text := range []string{"9d", "65535d", "+1h30m", "2562047h", "-0s", "2030-01-31", "2030-01-31T01:00:00+01:00"} {
		f.Add(text)
	}
	now := time.Date(2030, 3, 10, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseMoment("before", text, now)
		elsewhen, _ := parseMoment("before", text, now.Add(time.Hour))
		if isAge := !got.Equal(elsewhen); err == nil && isAge && got.After(now) {
			t.Errorf("%q is %v", text, got)
		}
	})
}

func FuzzEveryFieldOfAnAuditEntryIsShown(f *testing.F) {
	for _, detail := range []string{`{"command":"a\u202eb","approved_by":["x","y"],"n":1,"o":{"p":null}}`, `{}`, `[1,2,3]`, `{"a":`, `7`} {
		f.Add([]byte(detail))
	}
	f.Fuzz(func(t *testing.T, detail []byte) {
		fields := detailFields(detail)
		var want map[string]json.RawMessage
		if json.Unmarshal(detail, &want) != nil {
			return // only an edited log holds such a one, and it is enough to get through it
		}
		for name := range want {
			if !slices.ContainsFunc(fields, func(f channels.Field) bool { return f.Label == strings.ReplaceAll(name, "_", " ") }) {
				t.Errorf("%q is not among %q", name, fields)
			}
		}
	})
}
