// Package egress says which hosts a command may reach.
//
// Start at [ParseRule], which reads an entry of sandbox.hosts. [ServeProxy]
// enforces a list of them for a container that has no other way out.
package egress

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Rule is one entry of an allowlist: a name or a range of addresses.
type Rule struct {
	Name  string       // in lower case; a leading "*." stands for any subdomain
	Range netip.Prefix // valid when Name is empty
	Port  uint16       // zero when none was given
}

// ParseRule reads example.com, *.example.com, an address or a CIDR range. All
// but the last may end in :PORT.
func ParseRule(entry string) (r Rule, ok bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return Rule{Range: prefix.Masked()}, true
	}
	if name, port, err := net.SplitHostPort(entry); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Rule{}, false
		}
		entry, r.Port = name, uint16(n)
	}
	if addr, err := netip.ParseAddr(entry); err == nil {
		addr = addr.Unmap()
		r.Range = netip.PrefixFrom(addr, addr.BitLen())
		return r, true
	}
	r.Name = strings.ToLower(strings.TrimSuffix(entry, "."))
	for label := range strings.SplitSeq(strings.TrimPrefix(r.Name, "*."), ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return Rule{}, false
		}
	}
	return r, true
}

// String returns the name or the range, without the port.
func (r Rule) String() string {
	if r.Name != "" {
		return r.Name
	}
	return r.Range.String()
}

// ParseRules reads an allowlist. An entry that cannot be read allows nothing.
func ParseRules(entries []string) []Rule {
	var rules []Rule
	for _, entry := range entries {
		if r, ok := ParseRule(entry); ok {
			rules = append(rules, r)
		}
	}
	return rules
}
