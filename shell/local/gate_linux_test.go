package local

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/local/internal/sockets"
)

// fakeGate has its own resolver and system files. A gate only answers, so nothing is dialled.
func fakeGate(t *testing.T, n network, resolverFile string, records map[string]string) (g *gate, lookedUp *[]string) {
	t.Helper()
	g, lookedUp = newGate(n), new([]string)
	g.names = hostNames{filepath.Join(t.TempDir(), "hosts"), filepath.Join(t.TempDir(), "resolv.conf"),
		func(_ context.Context, name string) ([]netip.Addr, error) {
			*lookedUp = append(*lookedUp, name)
			if addr, ok := records[name]; ok {
				return []netip.Addr{netip.MustParseAddr(addr)}, nil
			}
			return nil, &net.DNSError{Name: name, IsNotFound: true}
		}}
	h := &host{TB: t}
	h.must(os.WriteFile(g.names.hostsFile, []byte("169.254.169.254 filed.test # by the cloud\n"), 0o600))
	h.must(os.WriteFile(g.names.resolverFile, []byte(resolverFile), 0o600))
	return g, lookedUp
}

func TestTheGateKeepsMetadataServicesClosed(t *testing.T) {
	t.Parallel()
	const service = "169.254.169.254"
	questions := []sockets.Question{{Name: "rebound.test", Port: 80}, {Addr: netip.MustParseAddr(service), Port: 80}}
	for _, tt := range []struct {
		mode  config.Network
		hosts []string
		want  syscall.Errno
	}{
		{config.NetworkAsk, []string{"public", "rebound.test", "filed.test", "169.254.0.0/16"}, syscall.EACCES},
		{config.NetworkOpen, nil, syscall.EACCES},
		{config.NetworkAsk, []string{"rebound.test", service}, 0},
		{config.NetworkOpen, []string{service + ":80"}, 0},
	} {
		ask := func(_ context.Context, q egress.Question) bool {
			t.Errorf("asked about %s", q)
			return true
		}
		n := network{Network: shell.Network{Ask: ask, Hosts: []string{service}}, sandbox: config.Sandbox{Network: tt.mode, Hosts: tt.hosts}}
		g, _ := fakeGate(t, n, "", map[string]string{"rebound.test": service})
		for _, q := range questions {
			q.Topic = sockets.Connect
			if a := g.answer(t.Context(), q); a.Errno != tt.want || (len(a.Addrs) > 0) != (tt.want == 0) {
				t.Errorf("%+v, %+v: got %+v", tt, q, a)
			}
		}
	}
}

// A pod's resolver adds a search domain to nearly every name before it tries the name itself.
func TestTheGateSeesThroughSearchDomains(t *testing.T) {
	t.Parallel()
	const resolver, domain = "search ns.svc.test svc.test\noptions edns0 ndots:5\n", ".ns.svc.test"
	records := map[string]string{"git.example.com": "203.0.113.1", "db": "10.0.0.1", "db" + domain: "10.0.0.1"}
	for _, tt := range []struct {
		hosts, name, reached, refused string
		lookedUp                      []string
	}{
		{"git.example.com", "git.example.com", "git.example.com:80", "", []string{"git.example.com"}},
		{"public", "git.example.com", "git.example.com:80", "", []string{"git.example.com" + domain, "git.example.com"}},
		{"db", "git.example.com", "", "git.example.com:80", nil},
		{"*.svc.test", "git.example.com", "", "git.example.com:80", []string{"git.example.com" + domain}},
		{"db", "db", "db:80", "", []string{"db"}},
		{"db" + domain, "db", "db" + domain + ":80", "", []string{"db" + domain}},
		{"git.example.com", "db", "", "db" + domain + ":80", nil},
	} {
		n := network{sandbox: config.Sandbox{Network: config.NetworkAsk, Hosts: []string{tt.hosts}}}
		g, lookedUp := fakeGate(t, n, resolver, records)
		g.answer(t.Context(), sockets.Question{Topic: sockets.Connect, Name: tt.name + domain, Port: 80})
		exit, _ := g.finish()
		if fmt.Sprint(exit.Reached, exit.Refused) != "["+tt.reached+"] ["+tt.refused+"]" || !slices.Equal(*lookedUp, tt.lookedUp) {
			t.Errorf("%+v: got %+v, after looking up %q", tt, exit, *lookedUp)
		}
	}
}
