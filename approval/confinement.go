package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
)

// CannotConfine reports whether the settings ask for a sandbox that this host cannot give.
func (p Policy) CannotConfine() bool {
	return p.Channel.OnHost() && !p.Channel.Sandbox.Off && p.Machine.Unconfinable != nil
}

func (p Policy) kernelConfines() bool {
	return p.Channel.OnHost() && !p.Channel.Sandbox.Off && p.Machine.Unconfinable == nil
}

// ConfinedCanWrite reports whether a confined command of any channel could plant files in dir.
func (p Policy) ConfinedCanWrite(dir string) bool {
	if !p.Channel.OnHost() || p.Channel.Sandbox.Off {
		return false
	}
	writable := slices.Concat([]string{p.Config.Gateway.Workspace, p.Config.Gateway.StateDir}, p.Channel.Sandbox.Write)
	for _, ch := range p.Config.Channels {
		writable = append(append(writable, ch.Sandbox.Write...), ch.WritableMounts()...)
	}
	slices.Sort(writable)
	target := p.Machine.Resolve(dir)
	return !filepath.IsAbs(dir) || slices.ContainsFunc(slices.Compact(writable), func(folder string) bool {
		return config.Within(folder, dir) || config.Within(p.Machine.Resolve(folder), target)
	})
}

// SharesWithConfined reports whether confined commands could plant files for a named command that starts in dir.
func (p Policy) SharesWithConfined(c *config.Command, dir string) bool {
	if p.Channel.OnHost() && p.Channel.Sandbox.Off && p.Channel.Environment == nil && len(c.Env) > 0 {
		// It still shares its folders with the channels that confine.
		confines := func(ch *config.Channel) bool { return ch.Shell.Allow && ch.OnHost() && !ch.Sandbox.Off }
		i := slices.IndexFunc(p.Config.Channels, confines)
		return i >= 0 && Policy{Config: p.Config, Channel: p.Config.Channels[i], Machine: p.Machine}.ConfinedCanWrite(dir)
	}
	return p.ConfinedCanWrite(dir) || p.Channel.Environment != nil && (!c.Unconfined || !p.Channel.OnHost())
}

// Fence is a digest of all that bounds a command in the given mode. An
// approval holds only while it stays the same. Stored requests and grants have it,
// so a new setting must leave it as it was for those who do not use that setting.
func (p Policy) Fence(mode shell.Mode) string { return p.fence(mode, p.PassedVariables()) }

// PassedVariables returns the values that sandbox.env gives a command, which can change what it does.
func (p Policy) PassedVariables() (values []string) {
	for _, name := range p.Channel.Sandbox.Env {
		value, _ := p.Config.LookupEnv(name)
		values = append(values, value)
	}
	return values
}

func (p Policy) fence(mode shell.Mode, variables []string) string {
	bounds := []any{mode, p.Config.Gateway.Workspace, p.Channel.Sandbox, p.Channel.Environment}
	if len(variables) > 0 {
		bounds = append(bounds, variables)
	}
	digest := sha256.New()
	// Plain data always encodes, and a hash takes every write.
	_ = json.NewEncoder(digest).Encode(bounds)
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

// WithinFence reports whether a command in the given mode is bounded as it was when fence was
// taken, or more tightly only in that an open network now asks.
func (p Policy) WithinFence(fence string, mode shell.Mode) bool {
	same := func(p Policy) bool { return fence == p.Fence(mode) || fence == p.fence(mode, nil) } // 0.1.0's has no values
	if same(p) {
		return true
	}
	open := *p.Channel
	open.Sandbox.Network = config.NetworkOpen
	return p.Channel.Sandbox.Network == config.NetworkAsk && same(Policy{Config: p.Config, Channel: &open})
}

// HostName names the place where the channel's commands run.
func (p Policy) HostName() string {
	if p.Channel.OnHost() {
		return p.Machine.Name
	}
	return "the " + p.Channel.Environment.Backend + " environment"
}

// Confinement tells an approver what will bound a command in the given mode.
func (p Policy) Confinement(mode shell.Mode) string {
	box := p.Channel.Sandbox
	switch {
	case !p.Channel.OnHost():
		return "environment: " + p.Machine.Describe(p.Channel)
	case mode == shell.Unconfined:
		return "UNCONFINED: it can do all that the gateway's user can, and read its secrets"
	case box.Off:
		return "NONE (sandbox: off): it can do all that the gateway's user can"
	case mode == shell.LookOnly:
		return "look-only: changes nothing, no network"
	case p.Channel.Environment != nil:
		return "sandboxed, in environment: " + p.Machine.Describe(p.Channel)
	}
	network := "no network" // first, since a card cuts a long list
	switch {
	case box.Network == config.NetworkOpen:
		network = "network on"
	case p.AsksForHosts(mode):
		network = "network by approval"
	}
	return "sandboxed, " + network + "; writes to " + strings.Join(append([]string{"the workspace"}, box.Write...), ", ")
}
