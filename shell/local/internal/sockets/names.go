package sockets

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// Stand-in addresses come from the ranges that are set aside for benchmarks,
// 198.18.0.0/15 and 2001:2::/48. A name has one of each, with the same number.
const (
	firstStandIn = 198<<24 | 18<<16
	standIns     = 1 << 17
)

// MentionsStandIn reports whether text seems to hold one of the first stand-in addresses.
func MentionsStandIn(text string) bool {
	return strings.Contains(text, "198.18.0.") || strings.Contains(text, "2001:2::")
}

// names gives out stand-in addresses, and knows which name each stands for.
type names struct {
	mu      sync.Mutex
	last    uint32
	numbers recent[string, uint32]
	byAddr  recent[uint32, string]
}

func standIn(number uint32) (v4 [4]byte, v6 [16]byte) {
	binary.BigEndian.PutUint32(v4[:], firstStandIn+number)
	v6 = [16]byte{0x20, 0x01, 0x00, 0x02}
	binary.BigEndian.PutUint32(v6[12:], number)
	return v4, v6
}

// addrsOf returns the addresses that a look-up of name gets.
func (n *names) addrsOf(name string) (v4 [4]byte, v6 [16]byte) {
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return [4]byte{127, 0, 0, 1}, netip.IPv6Loopback().As16()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	number, _ := n.numbers.get(name)
	if holder, ok := n.byAddr.get(number); !ok || holder != name {
		for taken := true; taken; _, taken = n.byAddr.get(number) {
			n.last = n.last%(standIns-1) + 1
			number = n.last
		}
		n.numbers.put(name, number)
		n.byAddr.put(number, name)
	}
	return standIn(number)
}

// nameOf reports false for any address but a stand-in that is still remembered.
func (n *names) nameOf(addr netip.Addr) (string, bool) {
	bytes := addr.As16()
	number := binary.BigEndian.Uint32(bytes[12:]) % standIns
	if v4, v6 := standIn(number); addr != netip.AddrFrom4(v4) && addr != netip.AddrFrom16(v6) {
		return "", false
	}
	return n.byAddr.get(number)
}

// reply answers a DNS query, or returns nil for anything else.
func (n *names) reply(query []byte) (packet []byte, refused Refusals) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, RefusedDatagram
	}
	q, err := parser.Question()
	if err != nil {
		return nil, RefusedDatagram
	}
	m := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{q},
	}
	switch name, ok := hostName(q.Name); {
	case !ok, q.Type == dnsmessage.TypePTR: // on any other error, getnameinfo fails where it should give the number
		m.RCode = dnsmessage.RCodeNameError
	case q.Class == dnsmessage.ClassINET && (q.Type == dnsmessage.TypeA || q.Type == dnsmessage.TypeAAAA):
		v4, v6 := n.addrsOf(name)
		var body dnsmessage.ResourceBody = &dnsmessage.AResource{A: v4}
		if q.Type == dnsmessage.TypeAAAA {
			body = &dnsmessage.AAAAResource{AAAA: v6}
		}
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body}}
	default:
		// An empty answer would claim that there is no such record.
		m.RCode, refused = dnsmessage.RCodeNotImplemented, RefusedRecord
	}
	packet, _ = m.Pack() // nil on failure
	return packet, refused
}

// hostName lets only plain text through, since the name goes on to cards and logs.
func hostName(n dnsmessage.Name) (string, bool) {
	name := strings.TrimSuffix(n.String(), ".")
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return strings.ToLower(name), name != "" && strings.Trim(name, plain) == ""
}
