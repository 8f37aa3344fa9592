// Package lint finds what is wrong with a config that only policy can see,
// and says in words what each channel's settings come to.
//
// Start at [Load]. Starting, reloading and `gateway lint` all judge a config
// by the same findings.
package lint

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/agent/skills"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/routing"
	"gateway/shell/target"
)

// Load reads a config, and reports its own findings together with [Check]'s.
// The Config is nil if any is an error.
func Load(ctx context.Context, o config.Options) (*config.Config, approval.Machine, config.Findings) {
	cfg, findings := config.Load(o)
	if cfg == nil {
		return nil, approval.Machine{}, findings
	}
	host := generation.Machine(generation.IsLoopback(ctx, nil, cfg.Gateway.BindHost))
	if findings = append(findings, Check(cfg, host, nil)...).Sorted(); findings.Err() != nil {
		return nil, host, findings
	}
	return cfg, host, findings
}

// Refusal returns all that is wrong with a config and the findings of its
// loading, if any of it is an error. No error depends on the host or the store.
func Refusal(cfg *config.Config, findings config.Findings) config.Findings {
	if cfg != nil {
		findings = slices.Concat(findings, Check(cfg, generation.Machine(true), nil)).Sorted()
	}
	if findings.Err() == nil {
		return nil
	}
	return findings
}

// Check returns the findings that need the config and policy together.
func Check(cfg *config.Config, host approval.Machine, pairings []routing.Pairing) config.Findings {
	var findings config.Findings
	judged := map[config.Pos]bool{}
	var policies []approval.Policy
	for _, ch := range cfg.Channels {
		policy := routing.NewGate(cfg, ch, host, pairings).Policy
		policies = append(policies, policy)
		c := checker{policy, &findings}
		c.runners()
		c.unconfinedFolders(judged)
		c.hiddenPaths()
		c.hosts()
		c.takenNames()
		c.schedules()
		c.hooks()
		if mayAskForApproval(ch) {
			c.approvalRoute()
			c.approvers()
		}
	}
	for _, a := range cfg.Agents {
		checkTools(cfg, a, &findings)
	}
	checkEntries(policies, &findings)
	checkPorts(cfg, &findings)
	_, broken := skills.Load(cfg)
	return append(findings, broken...).Sorted()
}

func mayAskForApproval(ch *config.Channel) bool {
	return ch.Shell.Allow && (!ch.Shell.AutoApprove || !ch.Shell.AcknowledgeExposed) ||
		slices.ContainsFunc(ch.Commands, func(c config.Command) bool { return c.Ask })
}

type checker struct {
	approval.Policy
	findings *config.Findings
}

// at returns where the first of keys is set, or else where the channel is.
func (c checker) at(keys ...string) config.Pos {
	for _, key := range keys {
		if pos := c.Channel.Origin.Of(key); pos.File != "" {
			return pos
		}
	}
	return cmp.Or(c.Channel.Origin.Block, config.Pos{File: c.Config.Path})
}

func (c checker) runners() {
	ch := c.Channel
	*c.findings = append(*c.findings, target.Validate(ch)...)
	if ch.Shell.Allow && c.CannotConfine() {
		c.findings.Warnf(c.at("allow_shell"), "this host cannot confine commands (%v), so each will need a person; set `sandbox: off` or name a Docker or cloud environment", c.Machine.Unconfinable)
	}
	if _, err := broker.Signer(ch.Approval.WebhookSecret); !ch.Approval.WebhookSecret.Empty() && err != nil {
		c.findings.Errorf(c.at("approval_webhook_secret"), "approval_webhook_secret starts with whsec_, but the rest is not base64; copy it again")
	}
}

// unconfinedFolders skips the commands in judged, since every channel inherits the top-level ones.
func (c checker) unconfinedFolders(judged map[config.Pos]bool) {
	for _, command := range c.Channel.Commands {
		if len(command.On) > 0 { // a node checks its own folders
			continue
		}
		dir := cmp.Or(command.Dir, c.Config.Gateway.Workspace)
		exposed := command.Unconfined && c.ConfinedCanWrite(dir)
		if len(command.Env) > 0 && !exposed && !judged[command.Pos] && c.SharesWithConfined(&command, dir) {
			c.findings.Errorf(command.Pos, "command %q has secrets in env, and would run where other commands can plant files for it; "+
				"give it a cwd that they cannot write, on a channel with no environment", command.Name)
		}
		if exposed && !judged[command.Pos] {
			c.findings.Errorf(command.Pos, "command %q is unconfined and would start in %s, where confined commands could plant files for it; give it a cwd that they cannot write", command.Name, dir)
		}
		judged[command.Pos] = judged[command.Pos] || c.SharesWithConfined(&command, dir)
	}
}

func (c checker) hiddenPaths() {
	writable := map[string]bool{c.Config.Gateway.Workspace: true}
	for _, dir := range c.Channel.Sandbox.Write {
		writable[dir] = true
	}
	for _, hidden := range c.Channel.Sandbox.Hide {
		dir := hidden
		for !writable[dir] && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if writable[dir] {
			c.findings.Errorf(c.at("sandbox.hide"), "%s cannot be hidden, since commands may write to %s; move it, or narrow what they write", hidden, dir)
		}
	}
}

func (c checker) approvalRoute() {
	ch, route := c.Channel, c.Route()
	switch {
	case route.Backend == approval.Nobody:
		c.findings.Warnf(c.at("allow_shell"), "channel %q has nobody to ask, so commands will be denied; set approval_channel or approval_mode", ch.Name)
	case route.Warning != "":
		c.findings.Warnf(c.at(route.Key), "%s", route.Warning)
	case route.Backend != approval.Queue || ch.Approval.Mode == config.ModeGateway:
	case c.AwaitsOperator():
		c.findings.Warnf(c.at("allow_shell"), "on channel %q only the queue is left to ask, until it has an owner; "+
			"ask the bot for a command in a direct message and run the line that it answers with, or set owner_user_id", ch.Name)
	case !ch.Platform.Cards:
		c.findings.Warnf(c.at("allow_shell"), "on channel %q only the queue is left to ask, since its platform has no cards; set approval_mode to gateway, http or webhook", ch.Name)
	default:
		c.findings.Warnf(c.at("allow_shell"), "on channel %q only the queue is left to ask, unless an owner is paired; set owner_user_id or approval_channel for cards, or approval_mode: gateway if the queue is meant", ch.Name)
	}
	if !ch.Shell.Allow || !ch.Shell.AutoApprove {
		return
	}
	if why := c.Exposure(); why != "" && ch.Origin.Of("auto_approve_shell").File != "" {
		c.findings.Warnf(c.at("auto_approve_shell"), "auto_approve_shell has no effect on channel %q, since %s; commands will need approval", ch.Name, why)
	} else if why == "" && (ch.Approval.Quorum > 1 || !ch.Approval.Self) {
		c.findings.Warnf(c.at("approval_quorum", "approval_self"), "the operator's direct messages on channel %q still run unasked; set auto_approve_shell: false", ch.Name)
	}
}

func (c checker) approvers() {
	ch, route := c.Channel, c.Route()
	if route.Backend != approval.Chat {
		return
	}
	a, first := ch.Approval, route.Chats[0]
	groups := slices.ContainsFunc(a.Users.List, approval.IsGroup)
	inGroup := !c.IsPerson(first)
	switch {
	case !a.Users.Set && inGroup:
		c.findings.Warnf(c.at(route.Key), "if %s is a group, anyone in it who is admitted may approve on channel %q; name the approvers in approval_users", first, ch.Name)
	case a.Users.Set && !groups && len(a.Users.List) < a.Quorum, !inGroup && len(route.Chats) < a.Quorum:
		c.findings.Warnf(c.at("approval_quorum", "approval_users"), "channel %q needs %d approvals, and fewer approvers would see a card; add to approval_users, or send cards to a group", ch.Name, a.Quorum)
	case a.Users.Set && !groups && !inGroup && !a.Users.Has(first):
		c.findings.Warnf(c.at(route.Key), "cards of channel %q go to %s, who is not in approval_users; add them, or set approval_channel", ch.Name, first)
	}
}
