package lint

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/execute"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress"
	"gateway/shell/target"
)

// hosts checks the lists of hosts, and says where one opens more than it seems to.
func (c checker) hosts() {
	ch := c.Channel
	if ch.Environment == nil || ch.Environment.Network != box.NetworkAllowlist { // which makes a bad entry an error
		c.entries(c.at("sandbox.hosts"), ch.Sandbox.Hosts)
	}
	for _, command := range ch.Commands {
		c.entries(command.Pos, command.Hosts)
	}
	if ch.Sandbox.Off || ch.Sandbox.Network != config.NetworkAsk || !ch.OnHost() {
		return
	}
	for _, name := range ch.Sandbox.Env {
		if slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy"}, strings.ToLower(name)) {
			c.findings.Warnf(c.at("sandbox.env"), "sandbox.env passes %s: a command that may connect to that proxy "+
				"reaches all that the proxy does, with no question", name)
			break
		}
	}
}

func (c checker) entries(pos config.Pos, entries []string) {
	for _, entry := range entries {
		switch r, ok := egress.ParseRule(entry); {
		case !ok:
			c.findings.Warnf(pos, "%.80q in hosts allows nothing; write example.com, \"*.example.com\", example.com:8443, 192.0.2.0/24 or public", entry)
		case r.Range.IsSingleIP() && egress.Classify(r.Range.Addr()) == egress.Metadata:
			c.findings.Warnf(pos, "%s in hosts is a cloud's metadata service, which gives commands this machine's credentials", entry)
		}
	}
}

// HostVerdict is what becomes of a command's connection to one host.
type HostVerdict struct {
	Host    string         `json:"host"`
	Verdict egress.Outcome `json:"verdict"`
	Why     string         `json:"why"`
}

// explainHosts judges the hosts that a case names. No name is looked up.
func explainHosts(p approval.Policy, c Case, call approval.Call, command *approval.Request, v approval.Verdict, now time.Time) ([]HostVerdict, error) {
	wanted, err := execute.Wanted(c.Hosts, call.Script, strings.Fields(c.Command))
	if err != nil || v.Outcome == approval.Deny {
		return nil, err
	}
	n, place := execute.NetworkOf(call, false), p.On(command.Target.Servers)
	var onCard []string
	if v.Outcome == approval.Ask && place.AsksForHosts(v.Mode) {
		onCard = place.HostsToApprove(n, wanted)
	}
	var verdicts []HostVerdict
	for _, host := range wanted {
		d, _ := egress.ParseDestination(host)
		q := egress.Question{Host: d.Host(), Port: d.Port, Private: d.IsPrivate()}
		decision := decideHost(place, v.Mode, n, d)
		if len(call.Servers) > 0 && decision.Outcome == egress.Ask {
			decision.Why = "unless the server's own file settles it, it needs approval"
		}
		granted := slices.IndexFunc(c.Grants, func(g approval.Grant) bool { return p.GrantsHost(g, command, q, now) })
		switch asked := p.JudgeHost(command, q); {
		case decision.Outcome != egress.Ask:
		case slices.ContainsFunc(onCard, func(entry string) bool { return egress.Covers(entry, q) || entry == host }):
			decision.Why += ", so it goes on the command's card"
		case granted >= 0:
			decision = egress.Decision{Outcome: egress.Allow, Why: fmt.Sprintf("granted by %s as %s", c.Grants[granted].Approver, c.Grants[granted].ID)}
		case asked.Outcome == approval.Ask:
			decision.Why += ", so it gets a card of its own when the command connects"
		default:
			decision = egress.Decision{Outcome: egress.Refuse, Why: decision.Why + ", and " + asked.Why}
		}
		if !slices.ContainsFunc(verdicts, func(earlier HostVerdict) bool { return earlier.Host == host }) {
			verdicts = append(verdicts, HostVerdict{host, decision.Outcome, decision.Why})
		}
	}
	return verdicts, nil
}

// decideHost is the decision of the place where the command would run.
func decideHost(p approval.Policy, mode shell.Mode, n shell.Network, d egress.Destination) egress.Decision {
	sandbox, network := p.Channel.Sandbox, target.Network(p.Channel)
	switch {
	case mode == shell.LookOnly:
		return egress.Decision{Outcome: egress.Refuse, Why: "a look-only call has no network"}
	case mode == shell.Unconfined, p.Channel.OnHost() && sandbox.Off, !p.Channel.OnHost() && network == box.NetworkFull:
		return egress.Decision{Outcome: egress.Allow, Why: "nothing filters its network"}
	case network == box.NetworkAllowlist:
		sandbox.Network = config.NetworkAsk
		decision := shell.Network{}.Policy(sandbox).Decide(d)
		if decision.Outcome == egress.Ask {
			decision.Outcome = egress.Refuse
		}
		return decision
	case network == box.NetworkAsk && !p.AsksForHosts(mode):
		return egress.Decision{Outcome: egress.Refuse, Why: "this host cannot filter connections, so commands have no network"}
	case network == box.NetworkOff:
		sandbox.Network = config.NetworkOff
	case network == box.NetworkFull:
		sandbox.Network = config.NetworkOpen
	}
	return n.Policy(sandbox).Decide(d)
}
