package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
)

const publicIP = "203.0.113.7"

// world is a resolver and a dialer that open no socket: every connection is a
// pipe to one handler.
type world struct {
	names map[string][]string // each lookup takes the next answer; the last one stays
	conns chan net.Conn
	done  chan struct{}

	mu     sync.Mutex
	dialed []string
}

func newWorld(t testing.TB, o Options, names map[string][]string, handler http.HandlerFunc) (*world, *Client) {
	w := &world{names: names, conns: make(chan net.Conn), done: make(chan struct{})}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(w) }()
	t.Cleanup(func() { server.Close() })
	o.MaxResult = 16 << 10
	return w, newClient(o, network{w.lookup, w.dial})
}

func (w *world) lookup(_ context.Context, _, host string) ([]netip.Addr, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answers := w.names[host]
	if answers == nil {
		answers = []string{publicIP}
	} else if len(answers) > 1 {
		w.names[host] = answers[1:]
	}
	var ips []netip.Addr
	for ip := range strings.FieldsSeq(answers[0]) {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	return ips, nil
}

func (w *world) dial(_ context.Context, _, address string) (net.Conn, error) {
	w.mu.Lock()
	w.dialed = append(w.dialed, address)
	w.mu.Unlock()
	near, far := net.Pipe()
	w.conns <- far
	return near, nil
}

func (w *world) Accept() (net.Conn, error) {
	select {
	case conn := <-w.conns:
		return conn, nil
	case <-w.done:
		return nil, net.ErrClosed
	}
}
func (w *world) Close() error   { close(w.done); return nil }
func (w *world) Addr() net.Addr { return &net.TCPAddr{} }

func (w *world) wantDialed(t *testing.T, want ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.dialed, want) {
		t.Errorf("dialed %q, want %q", w.dialed, want)
	}
}

// echo redirects to ?to, or else says hello.
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.FormValue("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	_, _ = io.WriteString(w, "hello")
}

func serving(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func crawl(t testing.TB, c *Client, urls ...string) []page {
	t.Helper()
	text, err := c.Crawl(t.Context(), CrawlArgs{urls})
	if err != nil || len(text) > c.maxResult {
		t.Fatalf("%d bytes, %v", len(text), err)
	}
	var pages []page
	if err := json.Unmarshal([]byte("["+strings.ReplaceAll(text, "\n", ",")+"]"), &pages); err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestNothingButPublicAddressesIsDialed(t *testing.T) {
	for ip := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254
		100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
		:: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 ::127.0.0.1 ::ffff:0:a00:1
		::ffff:127.0.0.1 ::ffff:a9fe:a9fe 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001:0:a00:1::`) {
		w, c := newWorld(t, Options{SearXNGHosts: []string{"named.test"}},
			map[string][]string{"named.test": {ip}, "mixed.test": {publicIP + " " + ip}}, echo)
		literal := "http://" + net.JoinHostPort(strings.ReplaceAll(ip, "%", "%25"), "80")
		for _, p := range crawl(t, c, literal, "https://named.test", "http://mixed.test", "http://open.test/?to=http://named.test/") {
			if p.Error != "URL blocked by SSRF policy" {
				t.Errorf("%s: %+v", ip, p)
			}
		}
		w.wantDialed(t, publicIP+":80")
	}
}

func TestPublicAddressesAreDialedInEveryForm(t *testing.T) {
	w, c := newWorld(t, Options{}, nil, echo)
	for _, host := range []string{publicIP, "[::ffff:" + publicIP + "]", "[2001:db8::1]", "[64:ff9b::cb00:7107]"} {
		if p := crawl(t, c, "http://"+host)[0]; p.Content != "hello" {
			t.Errorf("%+v", p)
		}
	}
	w.wantDialed(t, publicIP+":80", publicIP+":80", "[2001:db8::1]:80", "[64:ff9b::cb00:7107]:80")
}

func TestANameThatChangesItsAnswerIsJudgedAgain(t *testing.T) {
	w, c := newWorld(t, Options{}, map[string][]string{"shifty.test": {publicIP, "127.0.0.1"}}, echo)
	if p := crawl(t, c, "http://shifty.test/?to=/again")[0]; p.Error != errBlocked.Error() {
		t.Errorf("%+v", p)
	}
	w.wantDialed(t, publicIP+":80")
}

func TestAllowLocalLiftsTheGuard(t *testing.T) {
	w, c := newWorld(t, Options{AllowLocal: true}, nil, echo)
	if p := crawl(t, c, "http://192.168.1.1/api/status")[0]; p.Content != "hello" {
		t.Errorf("%+v", p)
	}
	w.wantDialed(t, "192.168.1.1:80")
}

func TestTheEnvironmentsProxyIsNotUsed(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test:3128")
	w, c := newWorld(t, Options{}, nil, echo)
	crawl(t, c, "http://open.test")
	w.wantDialed(t, publicIP+":80")
}

func TestCrawlReturnsWhatAPersonWouldRead(t *testing.T) {
	story := strings.Repeat("The disk filled up, and the café's till stopped. ", 30)
	article := `<title>Outage</title><script>track()</script><nav class="menu"><a href="/">Home</a></nav><article><p>` + story + `</p></article>`
	for name, tt := range map[string]struct{ contentType, body, want, problem string }{
		"article":         {"text/html", article, strings.TrimSpace(story), ""},
		"short page":      {"text/html", "<p>All well.</p>", "All well.", ""},
		"Latin-1":         {"text/html; charset=iso-8859-1", "<p>caf\xe9</p>", "café", ""},
		"late UTF-8":      {"text/plain", strings.Repeat("a", 2000) + "é", strings.Repeat("a", 2000) + "é", ""},
		"JSON":            {"application/json", `{"a":"<b>"}`, `{"a":"<b>"}`, ""},
		"image":           {"image/png", "\x89PNG", "", "it is image/png, not text"},
		"scripts only":    {"text/html", "<script>app()</script>", "", "may need JavaScript"},
		"nested too deep": {"text/html", strings.Repeat("<div>", 100_000), "", "512"},
	} {
		_, c := newWorld(t, Options{}, nil, serving(tt.contentType, tt.body))
		if p := crawl(t, c, "http://open.test")[0]; p.Content != tt.want || !strings.Contains(p.Error, tt.problem) {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestEachURLGetsItsShareAndItsOwnError(t *testing.T) {
	_, c := newWorld(t, Options{}, nil, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/endless":
			for chunk := []byte(strings.Repeat("é\"\n", 1000)); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
		default:
			http.NotFound(w, r)
		}
	})
	got := crawl(t, c, "http://open.test/endless", "http://open.test/loop", "http://open.test/gone", "file:///notes.txt")
	for i, want := range []string{cutMark, "more than 10 redirects", "404 Not Found", "http:// or https://"} {
		if !strings.HasSuffix(got[i].Content+got[i].Error, want) {
			t.Errorf("%s: %.200q lacks %q", got[i].URL, got[i].Content+got[i].Error, want)
		}
	}
}

func TestSearXNGIsReachedOnLoopbackOnlyUnderAListedName(t *testing.T) {
	names := map[string][]string{"localhost": {"127.0.0.1"}, "searxng.local": {"127.0.0.1"}, "other.local": {"127.0.0.1"}, "lan.local": {"10.0.0.5"}}
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved/search":
			http.Redirect(w, r, "http://localhost/admin", http.StatusFound)
		case r.URL.Path == "/html/search":
			fmt.Fprint(w, "<p>Another service")
		case r.URL.Path == "/search" && r.FormValue("format") == "json":
			fmt.Fprintf(w, `{"results":[{"title":%q,"url":"https://example.com/","content":"news"},{"title":"second"}]}`, r.FormValue("q"))
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}
	_, c := newWorld(t, Options{SearXNGHosts: []string{"searxng.local", "lan.local", "169.254.169.254"}}, names, handler)
	for address, problem := range map[string]string{
		"": "", "http://[::1]:32768": "", "http://searxng.local:32768/search": "", "http://open.test/search?format=html": "",
		"http://other.local/search":      errBlocked.Error(),
		"http://127.0.0.2/search":        errBlocked.Error(),
		"http://lan.local/search":        errBlocked.Error(),
		"http://169.254.169.254/search":  errBlocked.Error(),
		"http://localhost/admin":         "ends in /search",
		"http://localhost/admin;/search": "ends in /search",
		"http://localhost/moved/search":  "ends in /search",
		"http://localhost/html/search":   "did not answer as SearXNG does",
		"http://localhost/off/search":    "search.formats",
	} {
		got, err := c.Search(t.Context(), SearchArgs{Query: "AI & news", MaxResults: 1, URL: address})
		if err != nil {
			got = err.Error()
		}
		want := cmp.Or(problem, `{"title":"AI & news","url":"https://example.com/","snippet":"news"}`)
		if !strings.Contains(got, want) || strings.Contains(got, "second") {
			t.Errorf("%q: got %s, want %s", address, got, want)
		}
	}
}

func BenchmarkCrawl(b *testing.B) {
	paragraph := "<p>" + strings.Repeat("Words, and more words. ", 8) + "</p>"
	for name, body := range map[string]string{
		"article": strings.Repeat(paragraph, 200),
		"longest": strings.Repeat(paragraph, 20_000),
		"deepest": strings.Repeat(strings.Repeat("<div>x", 500)+strings.Repeat("</div>", 500), 20),
	} {
		b.Run(name, func(b *testing.B) {
			_, c := newWorld(b, Options{}, nil, serving("text/html", body))
			for b.Loop() {
				crawl(b, c, "http://open.test")
			}
		})
	}
}
