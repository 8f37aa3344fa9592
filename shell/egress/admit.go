package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// Question asks a person whether a command may connect to a host.
type Question struct {
	Host string `json:"host"` // a name or an address
	Port uint16 `json:"port"`
	// Private is set when Host is, or has resolved to, an address of this machine or of a private network.
	Private bool `json:"private,omitempty"`
}

// String returns host:port.
func (q Question) String() string { return joinPort(q.Host, q.Port) }

type (
	// AskFunc reports whether a person allows the connection. It may block until ctx ends.
	AskFunc func(ctx context.Context, q Question) bool
	// LookupFunc resolves a name.
	LookupFunc func(ctx context.Context, name string) ([]netip.Addr, error)
)

// ErrRefused reports that policy or a person refused a connection.
var ErrRefused = errors.New("is not allowed")

// Admit returns the addresses that may be dialled for d, of which there is at least one.
// The caller must dial those very addresses, since the name may change its own. A name that
// is not allowed is not looked up, because a query carries data too. With a nil ask, what
// would be asked is refused. The error wraps [ErrRefused], or else is lookup's.
func (p Policy) Admit(ctx context.Context, d Destination, lookup LookupFunc, ask AskFunc) ([]netip.Addr, error) {
	approves := func(private bool) bool { return ask != nil && ask(ctx, Question{d.Host(), d.Port, private}) }
	refused := func(why string) error { return fmt.Errorf("%s %w: %s", d, ErrRefused, why) }

	addrs := []netip.Addr{d.Addr}
	if !d.Addr.IsValid() {
		switch first := p.Decide(d); {
		case first.Outcome == Ask && approves(d.IsPrivate()):
			p.Approved = append(slices.Clip(p.Approved), Rule{Name: d.Host(), Port: d.Port})
		case first.Outcome != Allow:
			return nil, refused(first.Why)
		}
		var err error
		if addrs, err = lookup(ctx, d.Host()); err != nil {
			return nil, err
		}
	}

	sorted, why := map[Outcome][]netip.Addr{}, "it has no address"
	for _, addr := range addrs {
		decision := p.Decide(Destination{d.Name, addr, d.Port})
		sorted[decision.Outcome], why = append(sorted[decision.Outcome], addr.Unmap()), decision.Why
	}
	isPrivate := func(addr netip.Addr) bool { return p.classify(addr) != Public }
	switch {
	case len(sorted[Allow]) > 0:
		return sorted[Allow], nil
	case len(sorted[Ask]) > 0 && approves(slices.ContainsFunc(sorted[Ask], isPrivate)):
		return sorted[Ask], nil
	}
	return nil, refused(why)
}

// Covers reports whether approving entry on a command's card has answered q. A name
// does not lead to a private address that way, since the card could not say that it would.
func Covers(entry string, q Question) bool {
	r, ok := ParseRule(entry)
	d, known := ParseDestination(q.String())
	if !ok || !known || q.Private && d.Name != "" && d.Name != localhost {
		return false
	}
	_, ok = find([]Rule{r}, d, Rule.matchesName, Rule.matchesAddr)
	return ok
}
