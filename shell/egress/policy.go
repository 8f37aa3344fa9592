package egress

import (
	"net/netip"
	"slices"
	"strings"
)

// Mode says what becomes of a host that no rule names.
type Mode string

// The modes. Any other value is taken for ModeOff.
const (
	ModeOff  Mode = "off"  // nothing is reached, listed or not
	ModeAsk  Mode = "ask"  // a person is asked, if there is one
	ModeOpen Mode = "open" // it is reached, unless it is a metadata service
)

// Policy is all that decides where one command may connect.
type Policy struct {
	Mode Mode `json:"mode"`
	// Listed are the config's rules. An exact name among them leads to whatever it resolves to.
	Listed []Rule `json:"listed,omitempty"`
	// Approved are hosts that a person approved on a card. A name among them leads to public addresses only.
	Approved []Rule `json:"approved,omitempty"`
	// Public allows any public address, for what the operator wrote.
	Public bool `json:"public,omitempty"`
	// Own stands for [OwnAddresses] where the policy is enforced in a container, which cannot see the host's.
	Own []netip.Addr `json:"own,omitempty"`
}

func (p Policy) classify(addr netip.Addr) Class {
	if p.Own == nil {
		return Classify(addr)
	}
	return classify(addr, func() []netip.Addr { return p.Own })
}

// Destination is where a command wants to connect. It has a name, an address or both.
type Destination struct {
	Name string     // empty if the command gave an address
	Addr netip.Addr // not valid until Name is resolved
	Port uint16
}

// ParseDestination reads a name or an address, with an optional port.
func ParseDestination(hostPort string) (Destination, bool) {
	r, ok := ParseRule(hostPort)
	if !ok || !r.IsOneHost() || strings.Contains(hostPort, "/") {
		return Destination{}, false
	}
	return Destination{Name: r.Name, Addr: r.Range.Addr(), Port: r.Port}, true
}

// Host returns the name, or else the address.
func (d Destination) Host() string {
	if d.Name != "" {
		return foldName(d.Name)
	}
	return plain(d.Addr).String()
}

// IsPrivate reports whether d is known, with no look-up, not to be public.
func (d Destination) IsPrivate() bool {
	return d.Host() == localhost || d.Addr.IsValid() && Classify(d.Addr) != Public
}

// String returns host:port.
func (d Destination) String() string { return joinPort(d.Host(), d.Port) }

// Outcome is what is to be done about a connection.
type Outcome string

// The outcomes.
const (
	Allow  Outcome = "allow"
	Ask    Outcome = "ask"
	Refuse Outcome = "refuse"
)

// Decision is an outcome with its reason.
type Decision struct {
	Outcome Outcome
	Why     string
}

// Decide judges a destination. For a name with no address yet, Allow means only that
// it may be looked up: each address that it resolves to must then be judged with it.
func (p Policy) Decide(d Destination) Decision {
	d.Name, d.Addr = foldName(d.Name), plain(d.Addr)
	switch {
	case p.Mode != ModeAsk && p.Mode != ModeOpen:
		return Decision{Refuse, "the network is off"}
	case d.Addr.IsValid() && Classify(d.Addr) == Metadata:
		return p.decideMetadata(d)
	case p.Mode == ModeOpen:
		return Decision{Allow, "the network is open"}
	case d.Name != "" && !isName(d.Name), d.Name == "" && !d.Addr.IsValid():
		return Decision{Refuse, "it is not a host name"}
	}
	if r, ok := find(p.Listed, d, Rule.matchesName, Rule.matchesAddr); ok {
		return Decision{Allow, "the config lists " + r.Entry()}
	}
	if _, ok := find(p.Approved, d, Rule.matchesAddr); ok {
		return Decision{Allow, "it was approved"}
	}
	why := p.reachesPublic(d)
	switch {
	case d.Addr.IsValid() && p.classify(d.Addr) != Public:
		return Decision{Ask, "it is a " + string(p.classify(d.Addr)) + " address that is not listed"}
	case why != "":
		return Decision{Allow, why}
	case isMetadataName(d.Name):
		return Decision{Refuse, "it is a cloud's metadata service"}
	}
	return Decision{Ask, "it is not listed"}
}

func (p Policy) decideMetadata(d Destination) Decision {
	isThatAddress := func(r Rule, d Destination) bool { return r.Range.IsSingleIP() && r.Range.Addr() == d.Addr }
	if r, ok := find(p.Listed, d, isThatAddress); ok {
		return Decision{Allow, "the config lists " + r.Entry()}
	}
	return Decision{Refuse, "it is a cloud's metadata service"}
}

// reachesPublic says why d may be reached as long as its address is public, or returns "".
// Whoever controls a name picks its address, so these rules do not lead into a private network.
func (p Policy) reachesPublic(d Destination) string {
	if r, ok := find(p.Listed, d, Rule.matchesWildcard); ok {
		return "the config lists " + r.Entry()
	}
	if _, ok := find(p.Approved, d, Rule.matchesName, Rule.matchesWildcard); ok {
		return "it was approved"
	}
	if p.Public {
		return "what the operator wrote may reach any public address"
	}
	return ""
}

// find returns the first rule for d's port that passes one of the tests.
func find(rules []Rule, d Destination, tests ...func(Rule, Destination) bool) (Rule, bool) {
	for _, r := range rules {
		passes := func(test func(Rule, Destination) bool) bool { return test(r, d) }
		if (r.Port == 0 || r.Port == d.Port) && slices.ContainsFunc(tests, passes) {
			return r, true
		}
	}
	return Rule{}, false
}

// matchesName reports whether r is exactly d's name.
func (r Rule) matchesName(d Destination) bool {
	return d.Name != "" && r.Name == d.Name && !r.IsPublic()
}

// matchesAddr reports whether d's address is one of r's. Programs find localhost in
// /etc/hosts, so it arrives as an address, and stands for those of this machine.
func (r Rule) matchesAddr(d Destination) bool {
	if r.Name == localhost {
		return d.Addr.IsValid() && Classify(d.Addr) == Loopback
	}
	return r.Range.Contains(d.Addr)
}

// matchesWildcard reports whether r is public, or a wildcard over d's name.
func (r Rule) matchesWildcard(d Destination) bool {
	suffix, wild := strings.CutPrefix(r.Name, "*")
	return r.IsPublic() || wild && strings.HasSuffix(d.Name, suffix)
}

// ConfigLine returns what the config needs to allow a host for good.
func ConfigLine(hostPort string) string { return `sandbox: {hosts: ["` + hostPort + `"]}` }
