package approval

import (
	"testing"

	"gateway/config"
)

func TestAwaitsOperator(t *testing.T) {
	for name, change := range map[string]func(*Policy){
		"":                 func(*Policy) {},
		"an owner":         func(p *Policy) { p.Channel.Owner = "U1" },
		"a paired owner":   func(p *Policy) { p.PairedOwner = "U1" },
		"a sole user":      func(p *Policy) { p.Channel.AllowedUsers = config.IDs{Set: true, List: []string{"U1"}} },
		"a group approves": func(p *Policy) { p.Channel.Approval.Users = config.IDs{Set: true, List: []string{"group:S1"}} },
		"nobody approves":  func(p *Policy) { p.Channel.Approval.Users.Set = true },
		"an approval chat": func(p *Policy) { p.Channel.Approval.EnvChat = "C1" },
		"a mode":           func(p *Policy) { p.Channel.Origin.Keys = map[string]config.Pos{"approval_mode": {File: "f"}} },
		"a webhook":        func(p *Policy) { p.Channel.Approval.WebhookURL = "https://example.com" },
		"no auto-approval": func(p *Policy) { p.Channel.Shell.AutoApprove = false },
		"a group policy":   func(p *Policy) { p.Channel.GroupPolicy = config.Observe },
		"an open listener": func(p *Policy) { p.Machine.Loopback = false },
		"no cards":         func(p *Policy) { p.Channel.Platform.Cards = false },
		"no queue":         func(p *Policy) { p.Config.Gateway.ControlPlane = false },
	} {
		p := Policy{Config: &config.Config{}, Channel: &config.Channel{}, Machine: Machine{Loopback: true}}
		p.Config.Gateway.ControlPlane, p.Channel.Shell.AutoApprove = true, true
		p.Channel.Platform = config.Platform{Cards: true, ProvesSender: true}
		if change(&p); p.AwaitsOperator() != (name == "") {
			t.Errorf("with %q, got %v", name, p.AwaitsOperator())
		}
	}
}
