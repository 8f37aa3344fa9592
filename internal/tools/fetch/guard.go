package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"gateway/shell/egress"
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
	return g.anywhere || egress.Classify(ip) == egress.Public || listed && ip.Unmap().IsLoopback()
}
