// Package egress says which hosts a command may reach.
//
// Start at [Policy.Decide], the one decision that the local fence, Docker's
// proxy, explain and lint all use. [Policy.Admit] takes a connection through it,
// and [ParseRule] reads an entry of sandbox.hosts. The package only reads this machine's
// own addresses: looking up a name and asking a person are arguments.
package egress

import (
	"net/netip"
	"strconv"
	"strings"
)

const (
	localhost     = "localhost"
	everyPublic   = "public"
	maxNameLength = 253
)

// Rule is one entry of an allowlist: a name or a range of addresses.
type Rule struct {
	// Name is in lower case. A leading "*." stands for any subdomain, and "public" for any public address.
	Name  string       `json:"name,omitempty"`
	Range netip.Prefix `json:"range,omitzero"` // valid when Name is empty
	Port  uint16       `json:"port,omitempty"` // zero when none was given
}

// ParseRule reads example.com, *.example.com, public, an address or a CIDR
// range. Each may end in :PORT, with an IPv6 address or range in brackets.
func ParseRule(entry string) (r Rule, ok bool) {
	host, port, hasPort := splitPort(entry)
	if hasPort {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Rule{}, false
		}
		r.Port = uint16(n)
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		if addr := prefix.Addr(); addr.Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(addr.Unmap(), prefix.Bits()-96)
		}
		r.Range = prefix.Masked()
		return r, true
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = plain(addr)
		r.Range = netip.PrefixFrom(addr, addr.BitLen())
		return r, true
	}
	if r.Name = foldName(host); !isName(strings.TrimPrefix(r.Name, "*.")) {
		return Rule{}, false
	}
	return r, true
}

func splitPort(entry string) (host, port string, hasPort bool) {
	if inner, ok := strings.CutPrefix(entry, "["); ok {
		if host, ok = strings.CutSuffix(inner, "]"); ok {
			return host, "", false
		}
		if host, port, ok = strings.Cut(inner, "]:"); ok {
			return host, port, true
		}
	}
	if strings.Count(entry, ":") != 1 {
		return entry, "", false
	}
	return strings.Cut(entry, ":")
}

// foldName lowers ASCII letters only, since Unicode's rules turn some other letters into these.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.TrimSuffix(name, "."))
}

// isName refuses one that ends in a number, such as 127.1 or 0x7f000001, which resolvers read as an address.
func isName(name string) bool {
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	digits := "0123456789"
	if hex, ok := strings.CutPrefix(last, "0x"); ok {
		last, digits = hex, digits+"abcdef"
	}
	return len(name) <= maxNameLength && strings.Trim(last, digits) != ""
}

// String returns the name or the range, without the port.
func (r Rule) String() string {
	if r.Name != "" {
		return r.Name
	}
	return r.Range.String()
}

// Entry returns the rule as it is written in sandbox.hosts.
func (r Rule) Entry() string {
	host := r.String()
	if r.Range.IsSingleIP() {
		host = r.Range.Addr().String()
	}
	if r.Port == 0 {
		return host
	}
	return joinPort(host, r.Port)
}

func joinPort(host string, port uint16) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}

// IsOneHost reports whether r is one name or one address, as opposed to a wildcard, a range or public.
func (r Rule) IsOneHost() bool {
	return r.Range.IsSingleIP() || r.Name != "" && !r.IsPublic() && !strings.HasPrefix(r.Name, "*")
}

// IsPublic reports whether r is the entry that stands for any public address.
func (r Rule) IsPublic() bool { return r.Name == everyPublic }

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
