package sockets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// admit only says what may be dialled, so nothing is.
func TestWithoutTheDaemonOnlyAnOpenNetworkAdmits(t *testing.T) {
	for _, tt := range []struct {
		open bool
		to   string
		want error
	}{
		{false, "203.0.113.1:80", errDaemonGone},
		{true, "203.0.113.1:80", nil},
		{true, "169.254.169.254:80", errDaemonGone},
		{true, "[fd00:ec2::254]:80", errDaemonGone},
	} {
		s, line, err := New(tt.open)
		if err != nil {
			t.Fatal(err)
		}
		unix.Close(line)
		addrs, err := s.admit(t.Context(), netip.MustParseAddrPort(tt.to))
		if !errors.Is(err, tt.want) || (len(addrs) > 0) != (tt.want == nil) {
			t.Errorf("%+v: got %v, %v", tt, addrs, err)
		}
		s.Close()
	}
}

func TestStandInsStayTrueAndBounded(t *testing.T) {
	var n names
	busy, _ := n.addrsOf("busy.test")
	for i := range standIns + generation {
		name := fmt.Sprint(i, ".test")
		v4, v6 := n.addrsOf(name)
		for addr, want := range map[netip.Addr]string{netip.AddrFrom4(v4): name, netip.AddrFrom16(v6): name, netip.AddrFrom4(busy): "busy.test"} {
			if got, _ := n.nameOf(addr); got != want {
				t.Fatalf("%s stands for %q, want %q", addr, got, want)
			}
		}
	}
	if size := len(n.byAddr.young) + len(n.byAddr.old) + len(n.numbers.young) + len(n.numbers.old); size > 4*generation {
		t.Errorf("%d entries are kept", size)
	}
	for _, addr := range []string{"10.18.0.1", "198.20.0.1", "::1", "2001:2:1::1"} {
		if name, ok := n.nameOf(netip.MustParseAddr(addr)); ok {
			t.Errorf("%s stands for %q", addr, name)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, name := range []string{"Example.TEST.", "a b.test.", "<@U1>.test.", "\u212a.test.", "."} {
		m := dnsmessage.Message{Questions: []dnsmessage.Question{
			{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET},
		}}
		query, _ := m.Pack()
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		var n names
		if reply, _ := n.reply(query); reply != nil && (len(reply) > maxQuery || new(dnsmessage.Message).Unpack(reply) != nil) {
			t.Fatalf("bad reply %q", reply)
		}
		for name := range n.numbers.young {
			packet, _ := json.Marshal(Question{Name: name})
			if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" || len(packet) > MaxPacket {
				t.Fatalf("remembered %q", name)
			}
		}
	})
}

func FuzzAddress(f *testing.F) {
	f.Add([]byte(addressOf(unix.AF_INET, netip.MustParseAddrPort("203.0.113.1:80"), 0)))
	f.Add([]byte(addressOf(unix.AF_INET6, netip.MustParseAddrPort("203.0.113.1:80"), 0)))
	f.Add([]byte(addressOf(unix.AF_INET6, netip.MustParseAddrPort("[fe80::1]:80"), 2)))
	f.Fuzz(func(t *testing.T, a []byte) {
		if len(a) < 2 {
			return
		}
		to, err := address(a).ip()
		if err != nil {
			return
		}
		spelt := addressOf(address(a).family(), to, address(a).scope())
		if again, err := spelt.ip(); err != nil || again != to || to.Addr().Is4In6() || spelt.scope() != address(a).scope() {
			t.Fatalf("%s became %s, %v", to, again, err)
		}
	})
}
