package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"gateway/shell/egress"
)

func TestProxyDialsOnlyWhatIsListed(t *testing.T) {
	records := map[string]string{
		"example.com": "192.0.2.1", "a.b.example.org": "192.0.2.2", "git.example.net": "10.0.0.5",
		"loop.example.org": "127.0.0.1", "link.example.org": "169.254.0.9", "lan.example.org": "10.0.0.6",
		"mapped.example.org": "::ffff:127.0.0.1", "shared.example.org": "100.64.0.1", "listed.example.org": "172.20.0.3",
	}
	allowed := []string{"Example.com", "*.example.org", "git.example.net:22", "172.20.0.0/24"}
	for address, want := range map[string]string{
		"example.com:443": "192.0.2.1:443", "EXAMPLE.com.:80": "192.0.2.1:80", "a.b.example.org:443": "192.0.2.2:443",
		"git.example.net:22": "10.0.0.5:22", "172.20.0.9:5432": "172.20.0.9:5432", "listed.example.org:80": "172.20.0.3:80",

		"www.example.com:443": "", "example.org:443": "", "badexample.org:443": "", "example.com.example.net:443": "",
		"git.example.net:80": "", "192.0.2.1:443": "", "172.20.0.0/24": "", "example.com": "", "": "",
		"loop.example.org:80": "", "link.example.org:80": "", "lan.example.org:80": "", "mapped.example.org:80": "", "shared.example.org:80": "",
	} {
		lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if records[host] == "" {
				t.Fatalf("%s was looked up", host)
			}
			return []netip.Addr{netip.MustParseAddr(records[host])}, nil
		}
		var got string
		dial := func(_ context.Context, _, address string) (net.Conn, error) {
			got = address
			return nil, nil
		}
		_, err := newProxy(allowed, lookup, dial).connect(t.Context(), "tcp", address)
		if got != want || errors.Is(err, egress.ErrRefused) != (want == "") {
			t.Errorf("%q dialled %q (%v), want %q", address, got, err, want)
		}
	}
}
