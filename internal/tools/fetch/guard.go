package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

const dialTimeout = 5 * time.Second // for each of a host's addresses

// errBlocked has the wording that people's prompts and tests already look for.
var errBlocked = errors.New("URL blocked by SSRF policy")

// guard decides where a request may connect. It sits in the dialer and connects
// to the very address that it judged, so neither a redirect nor a name that
// changes its answer gets round it.
type guard struct {
	network
	anywhere bool
	loopback []string // host names that may stand for this machine
}

type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func (g guard) connect(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	literal, err := netip.ParseAddr(host)
	addresses := []netip.Addr{literal}
	if err != nil {
		if addresses, err = g.lookup(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(addresses, func(ip netip.Addr) bool { return !g.allows(host, ip) }) {
		return nil, errBlocked
	}
	err = errors.New(host + " has no address")
	for _, ip := range addresses {
		var conn net.Conn
		if conn, err = g.dial(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (g guard) allows(host string, ip netip.Addr) bool {
	listed := slices.ContainsFunc(g.loopback, func(name string) bool { return strings.EqualFold(name, strings.TrimSuffix(host, ".")) })
	return g.anywhere || public(ip) || listed && ip.Unmap().IsLoopback()
}

type ranges struct {
	nat64, global netip.Prefix
	special       []netip.Prefix
}

var known = sync.OnceValue(func() ranges {
	r := ranges{nat64: netip.MustParsePrefix("64:ff9b::/96"), global: netip.MustParsePrefix("2000::/3")}
	for _, prefix := range []string{
		"0.0.0.0/8",        // this host
		"100.64.0.0/10",    // carriers' NAT, tailnets, and one cloud's metadata
		"168.63.129.16/32", // Azure's host agent
		"192.0.0.0/24",     // protocol assignments
		"198.18.0.0/15",    // benchmarking
		"240.0.0.0/4",      // reserved, and in use inside some clouds
		"2001::/32",        // Teredo and 6to4 tunnel to any IPv4 address
		"2002::/16",
	} {
		r.special = append(r.special, netip.MustParsePrefix(prefix))
	}
	return r
})

// public reports whether ip belongs to the internet at large.
func public(ip netip.Addr) bool {
	ip = ip.WithZone("").Unmap()
	r := known()
	if r.nat64.Contains(ip) {
		ip, _ = netip.AddrFromSlice(ip.AsSlice()[12:])
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || r.global.Contains(ip)) &&
		!slices.ContainsFunc(r.special, func(p netip.Prefix) bool { return p.Contains(ip) })
}
