package egress

import (
	"net/netip"
	"slices"
	"sync"
)

// Class says what kind of place an address leads to.
type Class string

// The classes.
const (
	Public   Class = "public"   // the internet at large
	Private  Class = "private"  // a local network, or anything else that is not plainly public
	Loopback Class = "loopback" // this machine
	Metadata Class = "metadata" // a cloud's service that hands out this machine's credentials
)

// Classify returns the class of addr. An IPv6 address that wraps an IPv4 one is never
// in a more harmless class than what it wraps. This machine's own public addresses are private,
// since a connection to one arrives on the loopback interface, which most firewalls trust.
func Classify(addr netip.Addr) Class { return classify(addr, OwnAddresses) }

func classify(addr netip.Addr, own func() []netip.Addr) Class {
	addr = plain(addr)
	inner, r := unwrap(addr), ranges()
	switch {
	case slices.Contains(r.metadata, inner):
		return Metadata
	case addr.IsLoopback() || addr.IsUnspecified(): // a connection to 0.0.0.0 goes to this machine
		return Loopback
	case r.nat64.Contains(addr):
		addr = inner
	}
	routed := addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || r.global.Contains(addr)) && !within(r.special, addr)
	if routed && !slices.Contains(own(), addr) {
		return Public
	}
	return Private
}

// plain drops the two ways to spell one address differently: a zone, and IPv4 mapped into IPv6.
func plain(addr netip.Addr) netip.Addr { return addr.WithZone("").Unmap() }

// unwrap returns the IPv4 address to which a translator or a tunnel would carry addr, or else addr.
func unwrap(addr netip.Addr) netip.Addr {
	switch b, r := addr.As16(), ranges(); {
	case r.sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	case within(r.endInIPv4, addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

func within(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

type knownRanges struct {
	global, nat64, sixToFour netip.Prefix
	endInIPv4, special       []netip.Prefix
	metadata                 []netip.Addr
}

var ranges = sync.OnceValue(func() *knownRanges {
	prefix, addr := netip.MustParsePrefix, netip.MustParseAddr
	r := &knownRanges{global: prefix("2000::/3"), nat64: prefix("64:ff9b::/96"), sixToFour: prefix("2002::/16")}
	r.endInIPv4 = []netip.Prefix{
		r.nat64,
		prefix("64:ff9b:1::/48"),  // NAT64 of a site's own
		prefix("::/96"),           // IPv4-compatible
		prefix("::ffff:0:0:0/96"), // IPv4-translated
	}
	r.special = []netip.Prefix{
		prefix("0.0.0.0/8"),     // this network
		prefix("100.64.0.0/10"), // carriers' NAT, and tailnets
		prefix("192.0.0.0/24"),  // protocol assignments
		prefix("198.18.0.0/15"), // benchmarking
		prefix("240.0.0.0/4"),   // reserved, and in use inside some clouds
		prefix("2001::/32"),     // Teredo and 6to4 tunnel to any IPv4 address
		r.sixToFour,
	}
	r.metadata = []netip.Addr{
		addr("169.254.169.254"),                      // nearly every cloud
		addr("fd00:ec2::254"),                        // Amazon EC2
		addr("169.254.170.2"),                        // Amazon ECS
		addr("169.254.170.23"), addr("fd00:ec2::23"), // Amazon EKS
		addr("fd20:ce::254"), addr("169.254.169.252"), // Google
		addr("168.63.129.16"),                           // Azure's host agent
		addr("100.100.100.200"),                         // Alibaba
		addr("169.254.0.23"),                            // Tencent
		addr("192.0.0.192"), addr("fd00:c1::a9fe:a9fe"), // Oracle
		addr("169.254.42.42"), addr("fd00:42::42"), // Scaleway
		addr("fd00:a9fe:a9fe::1"), // Linode
		addr("fe80::a9fe:a9fe"),   // OpenStack
	}
	return r
})

// isMetadataName reports whether name is one that a cloud gives its metadata service.
func isMetadataName(name string) bool {
	return slices.Contains([]string{
		"metadata.google.internal", "metadata.goog", "metadata.tencentyun.com", "instance-data.ec2.internal",
	}, name)
}
