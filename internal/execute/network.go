package execute

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/internal/telemetry/metrics"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress"
	"gateway/shell/target"
)

// Wanted returns the hosts that a command names in its hosts argument, and then those in its URLs.
func Wanted(named []string, script string, args []string) ([]string, error) {
	for _, entry := range named {
		if _, ok := egress.ParseDestination(entry); !ok {
			return nil, fmt.Errorf("%.80q in hosts is not one host; write a name or an address, such as example.com or db.example.com:5432", entry)
		}
	}
	return slices.Concat(named, egress.InURLs(script+"\n"+strings.Join(args, "\n"))), nil
}

// NetworkOf returns what a call may reach because the operator wrote it.
func NetworkOf(c approval.Call, written bool) shell.Network {
	if c.Named != nil {
		return shell.Network{Public: true, Listed: c.Named.Hosts}
	}
	return shell.Network{Public: written}
}

// planNetwork works out what a judged command may reach, and which hosts go on its card.
func (a *attempt) planNetwork(p *plan) {
	n := &p.command.Network
	*n = NetworkOf(p.call, a.Written || a.Command != nil)
	if s := a.Source; s.Chat != "" {
		n.Conversation = fmt.Sprintf("%q", []string{s.Channel, s.Chat, s.Thread, s.Agent})
	}
	if !p.place.AsksForHosts(p.verdict.Mode) {
		return
	}
	p.request.Target.Reach = n.Listed
	if n.Public {
		p.request.Target.Reach = append([]string{"any public address"}, n.Listed...)
	}
	if p.verdict.Outcome == approval.Ask { // a call that needs no card asks when it connects
		showable := slices.DeleteFunc(slices.Clone(p.wanted), func(host string) bool { return a.Mask.Mask(host) != host })
		p.request.Target.Hosts = p.place.HostsToApprove(*n, showable)
	}
}

// reportHosts notes what a command reached and was refused. It returns lines for its result, or "".
func (a *attempt) reportHosts(p *plan, gate *hostGate, exit shell.Exit) string {
	metrics.Hosts(len(exit.Reached), len(exit.Refused))
	return a.Mask.Mask(strings.Join(a.describeRefusals(p, gate, exit.Refused), "\n"))
}

// describeRefusals says why each host was refused, and what would allow it. It logs that too.
func (a *attempt) describeRefusals(p *plan, gate *hostGate, refused []string) (lines []string) {
	var reasons, listable []string // reasons in the order met
	hosts := map[string][]string{}
	for _, host := range refused {
		why, final := whyRefused(p, gate, host)
		if hosts[why] == nil {
			reasons = append(reasons, why)
		}
		hosts[why] = append(hosts[why], host)
		if !final {
			listable = append(listable, host)
		}
	}
	for _, why := range reasons {
		lines = append(lines, "Not allowed to connect to "+strings.Join(hosts[why], ", ")+": "+why+".")
	}
	if len(listable) > 0 {
		line := a.Request.HowToAllow(listable[0])
		p.generation.Log.Warn("a command was refused a host; add it to the config to allow it",
			zap.String("request", a.Request.ID), zap.Strings("hosts", listable), zap.String("add", line))
		if !p.command.Network.Public && p.place.AsksForHosts(p.command.Mode) {
			lines = append(lines, "A host that is named in a command's hosts argument is approved on its card.")
		}
		lines = append(lines, "The operator can allow one for good, as in "+line+".")
	}
	return lines
}

// whyRefused explains a refusal. final is set if listing the host is no remedy.
func whyRefused(p *plan, gate *hostGate, host string) (why string, final bool) {
	d, _ := egress.ParseDestination(host)
	if decision := (egress.Policy{Mode: egress.ModeAsk}).Decide(d); decision.Outcome == egress.Refuse {
		return decision.Why, true
	}
	if v, ok := gate.refusal(host); ok {
		return v.why, v.denied
	}
	if len(p.call.Servers) > 0 {
		return "the server refused it without asking", true
	}
	if target.Network(p.policy.Channel) == box.NetworkAllowlist {
		return "it is not listed", false
	}
	// Anything else would have been allowed, or asked about.
	if gate.cards > 0 {
		return "it leads to a cloud's metadata service, or too many connections were waiting", true
	}
	return "it leads to a cloud's metadata service", true
}
