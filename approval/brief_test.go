package approval

import (
	"strings"
	"testing"

	"gateway/config"
)

func TestTheBriefSaysWhatPolicyWillDo(t *testing.T) {
	asks := func(p *Policy) {
		p.Channel.Sandbox.Network = config.NetworkAsk
		p.Machine.AsksForHosts = func(*config.Channel) bool { return true }
		p.Machine.Describe = func(*config.Channel) string { return "docker" }
	}
	for _, tt := range []struct {
		name        string
		change      func(*Policy)
		want, never string
	}{
		{"hosts need approval", func(*Policy) {}, "even localhost, needs approval", "no network"},
		{"only TCP", func(*Policy) {}, "no UDP or ping. Names resolve to stand-in addresses", "is open"},
		{"public hosts", func(p *Policy) { p.Channel.Sandbox.Hosts = []string{"public"} }, "reach any public address and", "reach public"},
		{"a kernel that cannot ask", func(p *Policy) { p.Machine.AsksForHosts = nil }, "There is no network", "`hosts`"},
		{"a container that asks", inDocker, "`hosts`", "stand-in"},
		{"hidden files", func(p *Policy) { p.Channel.Sandbox.Hide = []string{"/srv/keys"} }, "own files and /srv/keys", "read /srv/keys"},
		{"no escalation", noEscalation, "No command may be `unconfined`", "Use `unconfined`"},
		{"allow rules with no sandbox to run in", func(p *Policy) {
			oldKernel(p)
			p.Channel.Permissions.Allow = rules("uptime")
		}, "waits for a person", "uptime"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := policy("slack", asks, tt.change).Brief(); !strings.Contains(got, tt.want) || strings.Contains(got, tt.never) {
				t.Errorf("want %q and not %q in:\n%s", tt.want, tt.never, got)
			}
		})
	}
}
