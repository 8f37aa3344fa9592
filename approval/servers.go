package approval

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gateway/config"
)

// ServerState is how a command ended on one server.
type ServerState string

// The states, from the most alarming down.
const (
	ServerUnknown    ServerState = "unknown"
	ServerFailed     ServerState = "failed"
	ServerRefused    ServerState = "refused"
	ServerNotStarted ServerState = "not started"
	ServerDone       ServerState = "done"
)

// ServerStates lists the states, from the most alarming down.
var ServerStates = []ServerState{ServerUnknown, ServerFailed, ServerRefused, ServerNotStarted, ServerDone}

// GroupBy puts the items with the same key together, so that servers that are alike can be shown as one.
// The groups, and the items in each, keep their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// ServerResult is the record of one server's part in a request.
type ServerResult struct {
	Server   string        `json:"server"`
	State    ServerState   `json:"state"`
	Ending   string        `json:"ending"`              // in words, as in [Result]
	ExitCode int           `json:"exit_code,omitempty"` // of one that failed
	Took     time.Duration `json:"took,omitempty"`
	Reached  []string      `json:"reached,omitempty"`
	Refused  []string      `json:"refused,omitempty"`
}

// Unsure reports whether the call's outcome is unknown, on any one server or as a whole, which a nil result means.
func (r *Result) Unsure() bool {
	return r == nil || slices.ContainsFunc(r.Servers, func(s ServerResult) bool { return s.State == ServerUnknown })
}

// On returns the policy for questions about the place where a command runs: p itself, unless that is on servers.
// A node always confines, and has its own lists of paths and hosts. Of the channel's sandbox, only what forbids holds there.
func (p Policy) On(servers []string) Policy {
	if len(servers) == 0 {
		return p
	}
	ch, box := *p.Channel, p.Channel.Sandbox
	ch.Environment, ch.Sandbox = nil, config.Sandbox{Escalate: box.Escalate || box.Off, Network: min(box.Network, config.NetworkAsk)}
	p.Channel, p.Machine.Unconfinable = &ch, nil
	p.Machine.AsksForHosts = func(ch *config.Channel) bool { return ch.Sandbox.Network == config.NetworkAsk }
	return p
}

// MayUse reports whether a person may ask for commands on a server.
func (p Policy) MayUse(s *config.Server, who Person) bool {
	return !s.Users.Set || who.In(s.UsersOn(p.Channel.Platform))
}

// UsableServers returns the servers on which a person may ask for commands.
func (p Policy) UsableServers(who Person) []*config.Server {
	return slices.DeleteFunc(slices.Clone(p.Channel.Servers), func(s *config.Server) bool { return !p.MayUse(s, who) })
}

// servers refuses a call for a server that is not the asker's to use.
func (j *judge) servers() {
	for _, s := range j.call.Servers {
		if !j.MayUse(s, j.asker.Person) {
			j.settle(Deny, "servers", s.Pos, "the requester is not among the users of the server "+s.Name)
			return
		}
	}
	if len(j.call.Servers) > 0 {
		j.pass("servers", j.call.Servers[0].Pos, "the requester may ask for "+DescribeServers(j.on))
	}
}

// exempt lets a call run that the operator has vouched for, and reports whether it did.
// A server that is open to everyone takes a person all the same.
func (j *judge) exempt(check string, pos config.Pos, why string) bool {
	i := slices.IndexFunc(j.call.Servers, func(s *config.Server) bool { return !s.Users.Set })
	if j.vouched = true; i >= 0 {
		j.pass(check, j.call.Servers[i].Pos, why+", but the server "+j.call.Servers[i].Name+" has no users, so it always gets a card")
		return false
	}
	j.settle(Run, check, pos, why)
	return true
}

// samePlaces reports whether what was approved for some servers, or for none and so for this host, covers a call for others.
func samePlaces(approved, wanted []string) bool {
	return (len(approved) == 0) == (len(wanted) == 0) && Among(approved, wanted)
}

// Among reports whether each of wanted is in list.
func Among(list, wanted []string) bool {
	sorted := slices.Sorted(slices.Values(list))
	return !slices.ContainsFunc(wanted, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return !found
	})
}

// DescribeServers names servers in a short phrase.
func DescribeServers(names []string) string {
	if list := strings.Join(names, ", "); len(names) == 1 || len(list) <= 40 {
		return list
	}
	return fmt.Sprint(len(names), " servers")
}

// briefServers is the most servers that a model is told by name.
const briefServers = 60

// BriefServers adds to [Policy.Brief] the servers that a person may use.
func (p Policy) BriefServers(who Person) string {
	servers := p.UsableServers(who)
	if len(p.Channel.Servers) == 0 {
		return ""
	} else if len(servers) == 0 {
		return "\n- This person may use no other server, so leave `on` out."
	}
	var names, tags []string
	for _, s := range servers {
		if tags = append(tags, s.Tags...); len(s.Tags) > 0 {
			names = append(names, s.Name+" ("+strings.Join(s.Tags, ", ")+")")
		} else {
			names = append(names, s.Name)
		}
	}
	list := strings.Join(names, ", ")
	if len(names) > briefServers {
		tags = slices.Compact(slices.Sorted(slices.Values(tags)))
		list = fmt.Sprintf("%s and %d more. Their tags: %s", strings.Join(names[:briefServers], ", "), len(names)-briefServers,
			strings.Join(tags[:min(len(tags), briefServers)], ", "))
	}
	return "\n- With `on`, a command runs on other servers instead, by name or (tag): " + list + ". Each has its own workspace, " +
		"sandbox and hosts, which the file tools do not reach. Nothing there is auto-approved, and a task's approval covers only " +
		"the servers on its card, so name all that the task needs in its first command."
}
