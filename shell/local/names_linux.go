package local

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateway/shell/egress"
	"gateway/shell/local/internal/sockets"
)

const lookupLimit = 20 * time.Second

// hostNames works out which host a command means, as its own resolver has had a hand in what the keeper sees.
type hostNames struct {
	hostsFile, resolverFile string
	lookup                  egress.LookupFunc
}

func systemNames() hostNames {
	return hostNames{"/etc/hosts", "/etc/resolv.conf", func(ctx context.Context, name string) ([]netip.Addr, error) {
		ctx, cancel := context.WithTimeout(ctx, lookupLimit)
		defer cancel()
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	}}
}

// destination returns what to judge, and how to look it up once it is allowed.
func (h hostNames) destination(ctx context.Context, p egress.Policy, q sockets.Question) (egress.Destination, egress.LookupFunc) {
	if q.Name == "" {
		return h.byAddress(p, egress.Destination{Addr: q.Addr, Port: q.Port}), h.lookup
	}
	full := egress.Destination{Name: q.Name, Port: q.Port}
	short, searched := h.withoutSearchDomain(full)
	allowed := func(d egress.Destination) bool { return p.Decide(d).Outcome == egress.Allow }
	listed := func(d egress.Destination) bool {
		return allowed(d) && slices.ContainsFunc(p.Listed, func(r egress.Rule) bool { return r.Name == d.Name })
	}
	switch {
	case !searched, listed(full):
		return full, h.lookup
	case listed(short):
		return short, h.lookup
	case allowed(full):
		if addrs, err := h.lookup(ctx, full.Name); err == nil {
			return full, func(context.Context, string) ([]netip.Addr, error) { return addrs, nil }
		}
	}
	if allowed(short) || strings.Contains(short.Name, ".") {
		return short, h.lookup
	}
	return full, h.lookup
}

// byAddress gives an address back the name that /etc/hosts has for it, since a client reads that file itself.
func (h hostNames) byAddress(p egress.Policy, d egress.Destination) egress.Destination {
	if p.Mode == egress.ModeOpen || d.Addr.IsLoopback() && p.Decide(d).Outcome == egress.Allow {
		return d
	}
	var named []egress.Destination
	for _, fields := range readFields(h.hostsFile) {
		if addr, err := netip.ParseAddr(fields[0]); err != nil || addr.Unmap() != d.Addr {
			continue
		}
		for _, name := range fields[1:] {
			named = append(named, egress.Destination{Name: name, Addr: d.Addr, Port: d.Port})
		}
	}
	if i := slices.IndexFunc(named, func(d egress.Destination) bool { return p.Decide(d).Outcome == egress.Allow }); i >= 0 {
		return named[i]
	}
	// Every host has names for its loopback address, and they say nothing about the server.
	if len(named) > 0 && !d.Addr.IsLoopback() && p.Decide(named[0]).Outcome == p.Decide(d).Outcome {
		return named[0]
	}
	return d
}

// withoutSearchDomain returns the name to which a resolver may have added its first search
// domain. It never gets to the second, since the keeper answers every name.
func (h hostNames) withoutSearchDomain(d egress.Destination) (egress.Destination, bool) {
	hostname, _ := os.Hostname()
	_, domain, _ := strings.Cut(hostname, ".")
	dots := 1
	for _, fields := range readFields(h.resolverFile) {
		switch fields[0] {
		case "search", "domain":
			domain = fields[1]
		case "options":
			for _, option := range fields[1:] {
				if number, ok := strings.CutPrefix(option, "ndots:"); ok {
					dots, _ = strconv.Atoi(number)
				}
			}
		}
	}
	var found bool
	d.Name, found = strings.CutSuffix(d.Name, "."+strings.ToLower(strings.TrimSuffix(domain, ".")))
	return d, found && strings.Count(d.Name, ".") < dots
}

// readFields returns the lines of a system file that have a key and a value, without comments.
func readFields(file string) [][]string {
	text, _ := os.ReadFile(file) // a missing file says nothing
	var lines [][]string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			lines = append(lines, fields)
		}
	}
	return lines
}
