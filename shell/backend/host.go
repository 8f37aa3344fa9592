package backend

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Host is one entry of an allowlist: a name or a range of addresses.
type Host struct {
	Name  string       // in lower case; a leading "*." stands for any subdomain
	Range netip.Prefix // valid when Name is empty
	Port  uint16       // zero when none was given
}

// ParseHost reads example.com, *.example.com, an address or a CIDR range. All
// but the last may end in :PORT.
func ParseHost(entry string) (h Host, ok bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return Host{Range: prefix.Masked()}, true
	}
	if name, port, err := net.SplitHostPort(entry); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Host{}, false
		}
		entry, h.Port = name, uint16(n)
	}
	if addr, err := netip.ParseAddr(entry); err == nil {
		addr = addr.Unmap()
		h.Range = netip.PrefixFrom(addr, addr.BitLen())
		return h, true
	}
	h.Name = strings.ToLower(strings.TrimSuffix(entry, "."))
	for label := range strings.SplitSeq(strings.TrimPrefix(h.Name, "*."), ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return Host{}, false
		}
	}
	return h, true
}

// String returns the name or the range, without the port.
func (h Host) String() string {
	if h.Name != "" {
		return h.Name
	}
	return h.Range.String()
}

// Hosts returns the allowlist, which is empty in the other network modes.
func (s Spec) Hosts() []Host {
	if s.Network != NetworkAllowlist {
		return nil
	}
	return ParseHosts(s.Sandbox.Hosts)
}

// ParseHosts reads an allowlist. An entry that cannot be read allows nothing.
func ParseHosts(entries []string) []Host {
	var hosts []Host
	for _, entry := range entries {
		if h, ok := ParseHost(entry); ok {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// Allowlist returns the names and the ranges of the allowlist, without ports.
func (s Spec) Allowlist() (names, ranges []string) {
	for _, h := range s.Hosts() {
		if h.Name != "" {
			names = append(names, h.Name)
		} else {
			ranges = append(ranges, h.Range.String())
		}
	}
	return names, ranges
}

// RefusePorts refuses an allowlist that names ports, for a back end that filters by host alone.
func (r *Refusals) RefusePorts(s Spec) {
	for _, h := range s.Hosts() {
		r.If(h.Port != 0, "limit "+h.String()+" to one port", "remove the port from sandbox.hosts, or use docker")
	}
}
