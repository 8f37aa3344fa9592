package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheWebhookVariableSelectsTheWebhookOnlyAlone(t *testing.T) {
	isolate(t)
	t.Setenv("APPROVAL_WEBHOOK_URL", "https://example.com/a")
	for keys, want := range map[string]string{
		"allow_shell: true":                               "webhook, used",
		"approval_mode: webhook, owner_user_id: 1":        "webhook, used",
		"approval_webhook_url: '${APPROVAL_WEBHOOK_URL}'": "channel, used",
		"approval_webhook_url: 'https://example.com/b'":   "channel, unused",
		"approval_mode: channel":                          "channel, unused",
		"approval_channel: 1":                             "channel, unused",
		"approval_users: [1]":                             "channel, unused",
		"owner_user_id: 1":                                "channel, unused",
	} {
		write(t, "gateway.yaml", "channels: {telegram: {token: '1:a', "+keys+"}}")
		cfg, findings := load(Options{})
		use := "used"
		if strings.Contains(report(findings), "APPROVAL_WEBHOOK_URL is not used") {
			use = "unused"
		}
		if got := fmt.Sprintf("%s, %s", cfg.Channels[0].Approval.Mode, use); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
		equal(t, []ApprovalMode{cfg.Channel(Console).Approval.Mode, cfg.Terminal.Approval.Mode}, []ApprovalMode{"channel", "channel"})
	}
}
