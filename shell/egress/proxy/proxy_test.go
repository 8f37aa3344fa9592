package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"gateway/shell/egress"
	"gateway/test/sim/boxsim"
)

// bench is a proxy and its supervisor, with a resolver of its own and a dialer that always reaches one server.
type bench struct {
	*Supervisor
	proxy  *proxy
	hangUp func()

	mu      sync.Mutex
	dialled []string
}

func newBench(t *testing.T, listed ...string) *bench {
	records := map[string]string{
		"example.com": "198.51.100.1", "a.b.example.org": "198.51.100.2", "git.example.net": "10.0.0.5", "new.example": "198.51.100.3",
		"loop.example.org": "127.0.0.1", "link.example.org": "169.254.0.9", "lan.example.org": "10.0.0.6",
		"mapped.example.org": "::ffff:127.0.0.1", "shared.example.org": "100.64.0.1", "listed.example.org": "172.20.0.3",
		"meta.example.net": "169.254.169.254",
	}
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served", r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(far.Close)
	fromProxy, proxyOut := io.Pipe()
	proxyIn, toProxy := io.Pipe()
	b := &bench{hangUp: func() { fromProxy.Close(); toProxy.Close() }}
	b.proxy = &proxy{
		daemon: newLine(proxyOut),
		lookup: func(_ context.Context, name string) ([]netip.Addr, error) {
			if records[name] == "" {
				t.Errorf("%s was looked up", name)
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr(records[name])}, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.dialled = append(b.dialled, address)
			return net.Dial("tcp", far.Listener.Addr().String())
		},
	}
	near := httptest.NewServer(b.proxy)
	t.Cleanup(near.Close)
	b.Supervisor = NewSupervisor(near.Listener.Addr().String(), egress.Policy{Mode: egress.ModeAsk, Listed: egress.ParseRules(listed)})
	var running sync.WaitGroup
	running.Go(func() { b.proxy.daemon.listen(proxyIn) })
	running.Go(func() { b.Serve(fromProxy, toProxy) })
	t.Cleanup(func() { b.hangUp(); running.Wait() })
	return b
}

// get returns the status and, for a success, the body.
func get(variable, address string) string {
	_, value, _ := strings.Cut(variable, "=")
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, Proxy: func(*http.Request) (*url.URL, error) {
		return url.Parse(value)
	}}}
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Sprint(response.StatusCode)
	}
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestProxyDialsOnlyWhatIsListed(t *testing.T) {
	b := newBench(t, "Example.com", "*.example.org", "git.example.net:22", "172.20.0.0/24", "meta.example.net")
	for address, want := range map[string]string{
		"example.com:443": "198.51.100.1:443", "EXAMPLE.com.:80": "198.51.100.1:80", "a.b.example.org:443": "198.51.100.2:443",
		"git.example.net:22": "10.0.0.5:22", "172.20.0.9:5432": "172.20.0.9:5432", "listed.example.org:80": "172.20.0.3:80",

		"www.example.com:443": "", "example.org:443": "", "badexample.org:443": "", "example.com.example.net:443": "",
		"git.example.net:80": "", "198.51.100.1:443": "", "172.20.0.0/24": "", "example.com": "", "": "", "*.example.org:80": "",
		"loop.example.org:80": "", "link.example.org:80": "", "lan.example.org:80": "", "mapped.example.org:80": "",
		"shared.example.org:80": "", "meta.example.net:80": "",
	} {
		b.dialled = nil
		conn, err := b.proxy.connect(t.Context(), "", address)
		if err == nil {
			conn.Close()
		}
		if got := strings.Join(b.dialled, " "); got != want || errors.Is(err, egress.ErrRefused) != (want == "") {
			t.Errorf("%q dialled %q (%v), want %q", address, got, err, want)
		}
	}
}

func TestEachCommandHasItsOwnAnswers(t *testing.T) {
	b := newBench(t, "example.com")
	asked, answer := make(chan egress.Question), make(chan bool)
	asking, end := b.Admit(t.Context(), b.fallback, func(_ context.Context, q egress.Question) bool {
		asked <- q
		return <-answer
	})
	other, endOther := b.Admit(t.Context(), b.fallback, nil)
	defer endOther()
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	held := make(chan string)
	go func() { held <- get(asking.Env[0], "http://new.example/") }()
	want((<-asked).String(), "new.example:80")
	want(get(other.Env[0], "http://example.com/"), "served") // while the first one waits
	answer <- true
	want(<-held, "served")
	want(get(other.Env[0], "http://new.example/"), "403")
	want(get("=http://"+b.address, "http://new.example/"), "407")
	want(get("=http://"+b.address, "http://example.com/"), "served")

	end() // what it has left running reaches the listed hosts only
	want(get(asking.Env[0], "http://new.example/"), "403")
	want(get(asking.Env[0], "http://example.com/"), "served")
	want(fmt.Sprint(asking.Lists()), "[new.example:80] []")
	want(fmt.Sprint(other.Lists()), "[example.com:80] [new.example:80]")
}

func TestWithoutTheDaemonNothingIsReached(t *testing.T) {
	b := newBench(t, "example.com")
	pass, end := b.Admit(t.Context(), b.fallback, func(context.Context, egress.Question) bool {
		b.hangUp()
		return true
	})
	defer end()
	got := []string{get(pass.Env[0], "http://new.example/"), get(pass.Env[0], "http://example.com/")}
	if !slices.Equal(got, []string{"403", "403"}) || len(b.dialled) > 0 {
		t.Errorf("got %q, and dialled %q", got, b.dialled)
	}
}

func TestRealClientsSendTheirPassword(t *testing.T) {
	b := newBench(t, "example.com")
	for _, client := range [][]string{
		{"curl", "-qsS", "--proxytunnel", "http://example.com/"},
		{"python3", "-Ic", `import urllib.request; urllib.request.urlopen("http://example.com/")`},
		{"git", "ls-remote", "http://example.com/repo"},
	} {
		t.Run(client[0], func(t *testing.T) {
			pass, end := b.Admit(t.Context(), b.fallback, nil)
			defer end()
			cmd := exec.CommandContext(t.Context(), boxsim.NeedProgram(t, client[0]), client[1:]...)
			cmd.Dir, cmd.Env = t.TempDir(), append(slices.Clip(pass.Env), "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1")
			out, err := cmd.CombinedOutput() // git finds no repository there, which is beside the point
			if reached, _ := pass.Lists(); !slices.Equal(reached, []string{"example.com:80"}) {
				t.Errorf("it reached %q under its pass: %v: %s", reached, err, out)
			}
		})
	}
}
