package generation

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strings"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/shell/local"
	"gateway/shell/target"
)

// Machine returns the facts about this machine that policy needs.
func Machine(loopback bool) approval.Machine {
	m := approval.Machine{
		Loopback: loopback, Unconfinable: local.Unsupported(), Resolve: config.Resolve, Describe: target.Describe,
		AsksForHosts: target.AsksForHosts, System: system(), User: fmt.Sprint("number ", os.Getuid()),
	}
	m.Name, _ = os.Hostname() // without one, cards show only the folder
	if account, err := user.Current(); err == nil {
		m.User = account.Username
	}
	return m
}

// system names the distribution, since that decides which programs and packages a model should expect.
func system() string {
	name := runtime.GOOS
	release, _ := os.ReadFile("/etc/os-release") // only Linux has it
	for line := range strings.Lines(string(release)) {
		if pretty, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok {
			name = strings.Trim(pretty, "\"\n")
		}
	}
	return name + ", " + runtime.GOARCH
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
