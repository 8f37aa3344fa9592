package egress

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

// giveMachine replaces this machine's addresses for the length of a test.
func giveMachine(t *testing.T, addresses ...string) {
	before := own
	t.Cleanup(func() { own = before })
	own = &addressList{read: func() (found []net.Addr, _ error) {
		for _, address := range addresses {
			ip, network, _ := net.ParseCIDR(address)
			found = append(found, &net.IPNet{IP: ip, Mask: network.Mask})
		}
		return found, nil
	}}
}

func TestThisMachinesPublicAddressesArePrivate(t *testing.T) {
	giveMachine(t, "127.0.0.1/8", "203.0.113.5/24", "2001:db8::5/64")
	for address, want := range map[string]Class{
		"203.0.113.5": Private, "::ffff:203.0.113.5": Private, "64:ff9b::203.0.113.5": Private, "2001:db8::5": Private,
		"203.0.113.6": Public, "2001:db8::6": Public, "127.0.0.1": Loopback,
	} {
		if got := Classify(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}

func TestOnlyAnExactEntryLeadsBackToThisMachine(t *testing.T) {
	giveMachine(t, "203.0.113.5/24")
	lookup := func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("203.0.113.5")}, nil
	}
	for entry, asks := range map[string]bool{"public": true, "*.example.com": true, "a.example.com": false} {
		local := Policy{Mode: ModeAsk, Listed: ParseRules([]string{entry})}
		check := func(where string, p Policy) {
			var asked Question
			_, err := p.Admit(t.Context(), Destination{Name: "a.example.com", Port: 443}, lookup, func(_ context.Context, q Question) bool {
				asked = q
				return false
			})
			if asked.Private != asks || errors.Is(err, ErrRefused) != asks {
				t.Errorf("%s, %s: asked %+v, error %v", entry, where, asked, err)
			}
		}
		check("on the host", local)

		local.Own = OwnAddresses()
		sent, _ := json.Marshal(local)
		var received Policy
		if err := json.Unmarshal(sent, &received); err != nil {
			t.Fatal(err)
		}
		giveMachine(t, "172.17.0.2/16")
		check("in a container", received)
		giveMachine(t, "203.0.113.5/24")
	}
}

func TestANewAddressIsNoticedAndAFailedReadForgetsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var found []net.Addr
		var err error
		list := addressList{read: func() ([]net.Addr, error) { return found, err }}
		list.get()
		found = []net.Addr{&net.IPNet{IP: net.IPv4(203, 0, 113, 5), Mask: net.CIDRMask(24, 32)}}
		for range 2 {
			time.Sleep(ownMaxAge)
			if got := list.get(); len(got) != 1 {
				t.Errorf("got %v after the error %v", got, err)
			}
			found, err = nil, errors.New("too many open files")
		}
	})
}
