package lint

import (
	"gateway/approval"
	"gateway/config"
	"gateway/routing"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/target"
)

// Summary is what a channel's settings come to.
type Summary struct {
	Name     string   `json:"name"`
	Platform string   `json:"platform"`
	Admitted []string `json:"admitted"`
	// Strangers is what becomes of everyone else: deny, pair or allow.
	Strangers   config.UnknownUserPolicy `json:"strangers"`
	Shell       bool                     `json:"shell"`
	Exposure    string                   `json:"exposure"`
	Unasked     string                   `json:"auto_approved"` // whose commands run without approval
	Backend     approval.Backend         `json:"backend"`
	Asks        string                   `json:"asks"`
	Approvers   string                   `json:"approvers"`
	Decides     []Decides                `json:"approvals,omitempty"`
	Confinement string                   `json:"confinement"`
	// Network is ask, allowlist, full or off. Under the first two, commands reach Hosts unasked.
	Network string   `json:"network"`
	Hosts   []string `json:"hosts,omitempty"`
}

// Summarise describes a channel, given the people who are paired with it.
func Summarise(p routing.Gate) Summary {
	ch := p.Channel
	s := Summary{
		Name: ch.Name, Platform: ch.Connection.Platform, Admitted: append([]string{}, p.Admitted()...),
		Shell: ch.Shell.Allow, Exposure: "loopback only", Unasked: p.DescribeUnasked(),
		Backend: p.Route().Backend, Asks: p.DescribeRoute(), Approvers: p.DescribeApprovers(), Confinement: p.Confinement(shell.Confined),
	}
	s.Decides = whoDecides(p.Policy)
	s.Strangers = routing.UnknownUsers(ch, s.Admitted)
	if s.Network = target.Network(ch); s.Network == box.NetworkAsk || s.Network == box.NetworkAllowlist {
		s.Hosts = ch.Sandbox.Hosts
	}
	if why := p.Exposure(); why != "" {
		s.Exposure = "exposed: " + why
	}
	if p.CannotConfine() {
		s.Confinement = p.Confinement(shell.Unconfined)
	}
	return s
}
