package generation

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/shell/local"
	"gateway/shell/target"
)

// Machine returns the facts about this machine that policy needs.
func Machine(loopback bool) approval.Machine {
	return approval.Machine{
		Loopback: loopback, Unconfinable: local.Unsupported(), Resolve: config.Resolve,
		Describe: target.Describe, AsksForHosts: target.AsksForHosts,
	}
}

// Resolver looks up a host's addresses, as [net.Resolver.LookupNetIP] does.
type Resolver func(ctx context.Context, network, host string) ([]netip.Addr, error)

// IsLoopback reports whether host resolves to loopback addresses only. A host
// that does not resolve counts as exposed. A nil resolver is the system's.
func IsLoopback(ctx context.Context, resolve Resolver, host string) bool {
	if resolve == nil {
		resolve = net.DefaultResolver.LookupNetIP
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, err := resolve(ctx, "ip", host)
	return err == nil && len(addresses) > 0 && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !a.IsLoopback() })
}
