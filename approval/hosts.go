package approval

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gateway/shell"
	"gateway/shell/egress"
)

// connectTool is what a request for a connection gives as its tool.
const connectTool = "connect"

// AsksForHosts reports whether a command in the given mode is held when it connects to a host that is not listed.
func (p Policy) AsksForHosts(mode shell.Mode) bool {
	return mode == shell.Confined && p.Machine.AsksForHosts != nil && p.Machine.AsksForHosts(p.Channel)
}

// HostsToApprove returns those of a command's wanted hosts that it would be asked about.
// Only what a card can show in full is approved with it; the rest ask when they are reached.
func (p Policy) HostsToApprove(n shell.Network, wanted []string) (hosts []string) {
	rules := n.Policy(p.Channel.Sandbox)
	for _, entry := range wanted {
		r, _ := egress.ParseRule(entry)
		d, ok := egress.ParseDestination(entry)
		if !ok || rules.Decide(d).Outcome != egress.Ask || slices.ContainsFunc(hosts, func(h string) bool {
			return h == r.Entry() || h == d.Host()
		}) {
			continue
		}
		if more := append(slices.Clip(hosts), r.Entry()); len(describeHosts(more)) <= maxField {
			hosts = more
		}
	}
	return hosts
}

// describeHosts marks those that are plainly on this machine or on a private network.
func describeHosts(hosts []string) string {
	shown := slices.Clone(hosts)
	for i, entry := range hosts {
		if d, ok := egress.ParseDestination(entry); ok && d.IsPrivate() {
			shown[i] += " (private)"
		}
	}
	return strings.Join(shown, ", ")
}

// HostRequest returns the request that asks whether a running command may connect.
func HostRequest(command *Request, q egress.Question) Request {
	arguments, _ := json.Marshal(q) // plain data
	return Request{
		Kind: Connection, Turn: command.Turn, CallIndex: command.CallIndex, Parent: command.ID, Source: command.Source,
		// Its own tool and arguments keep a webhook that knows the command from taking this for it.
		Action: Action{Tool: connectTool, Arguments: string(arguments), Risk: command.Action.Risk, Script: command.Subject(), Reason: command.Action.Reason},
		Target: Target{
			Host: command.Target.Host, Dir: command.Target.Dir, Mode: command.Target.Mode, Confinement: command.Target.Confinement,
			Fence: command.Target.Fence, Servers: command.Target.Servers, Pins: command.Target.Pins, Connection: &q,
		},
	}
}

// JudgeHost says whether a person can be asked about a connection of a running command.
func (p Policy) JudgeHost(command *Request, q egress.Question) Verdict {
	switch p = p.With(command.Terms); {
	case !p.On(command.Target.Servers).AsksForHosts(shell.Confined):
		return Verdict{Outcome: Deny, Why: "the network settings have changed"}
	case p.Route().Backend == Nobody:
		return Verdict{Outcome: Deny, Why: "there is nobody to ask", Unasked: true}
	}
	v := Verdict{Outcome: Ask, Why: "the host is not listed", Mode: shell.Confined, Terms: command.Terms}
	v.Grantable = p.Channel.Approval.Quorum <= 1 && command.Terms == nil
	if q.Private {
		v.Why = "its address is private, and is not listed"
	}
	return v
}

// Answers reports whether the card of r, a command or a connection, put q to its approvers for the servers with the given pins.
func (r *Request) Answers(q egress.Question, pins []string) bool {
	return samePlaces(r.Target.Pins, pins) && answers(r.Target.Hosts, r.Target.Connection, q)
}

func answers(hosts []string, asked *egress.Question, q egress.Question) bool {
	if asked != nil {
		return asked.Host == q.Host && asked.Port == q.Port && (asked.Private || !q.Private)
	}
	return slices.ContainsFunc(hosts, func(entry string) bool { return egress.Covers(entry, q) })
}

// WasApproved reports whether people approved r on its card, and that has not been withdrawn.
func (r *Request) WasApproved() bool {
	return len(r.Approvals) > 0 && slices.Contains([]State{Approved, Started, Finished, Unknown}, r.State)
}

// GrantsHost reports whether one of the requester's grants lets a running command make a connection.
// The grant of a connection holds for any command, and that of a command for the hosts on its card.
func (p Policy) GrantsHost(g Grant, command *Request, q egress.Question, now time.Time) bool {
	sameCommand := command.Kind == Command && g.Agent == command.Source.Agent &&
		g.Command == command.Action.Script && g.Dir == command.Target.Dir
	return g.Channel == command.Source.Channel && g.User == command.Source.From.ID && now.Before(g.Expires) &&
		p.Channel.Approval.Quorum <= 1 && command.Terms == nil && p.WithinFence(g.Fence, shell.Confined) &&
		(g.Connection != nil || sameCommand) && samePlaces(g.Pins, command.Target.Pins) && answers(g.Hosts, g.Connection, q)
}

func connectTo(q *egress.Question) string {
	if q.Private {
		return "connect to " + q.String() + ", a private address"
	}
	return "connect to " + q.String()
}

// notDone says what did not happen, for a request that was never approved.
func (r *Request) notDone() string {
	if r.Kind == Connection {
		return "not connected"
	}
	return "not run"
}

// HowToAllow returns what a config needs to let r's command reach a host for good.
func (r *Request) HowToAllow(hostPort string) string {
	if len(r.Target.Servers) > 0 {
		return egress.ConfigLine(hostPort) + " in the server's own file"
	}
	return egress.ConfigLine(hostPort)
}
