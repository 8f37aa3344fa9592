package lint

import (
	"fmt"
	"strings"
	"testing"

	"gateway/channels/all"
	"gateway/config"
)

func TestWhatASchedulesOrHooksWorkWouldBeRefusedIsFound(t *testing.T) {
	const site = `
channels:
  chat: {platform: telegram, token: "1:not-a-real-token", owner_user_id: "1", home_channel: "1", allow_shell: true}
  mail: {platform: email, token: not-a-real-token, email_address: bot@example.com, home_channel: me@example.com, allow_shell: true}
agents: {main: {tools: []}, dba: {tools: [], instructions: Look after db.}}
commands: {up: {on: web}, mine: {run: uptime, users: ["1"]}}
servers:
  web-1: {ssh: me@web-1.example.com, host_key: KEY, tags: [web], users: ["hook:Web", "schedule:Web"]}
  db: {ssh: me@db.example.com, host_key: KEY, users: ["1"]}
`
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
	hook := func(keys string) string {
		return "hooks: [{auth: a-long-token-1, deliver_to: chat, path: " + keys + "}]"
	}
	schedule := func(keys string) string { return "schedules: [{cron: '@daily', channel: chat, name: " + keys + "}]" }
	t.Setenv("HOME", t.TempDir())
	for text, want := range map[string]string{
		hook("Web"): "",
		strings.Replace(hook("Web, command: up"), "chat", "mail", 1): "", // which spells people in lower case
		hook("a, deliver_only: true, message: db is down"):           "",
		hook("a"):                                      "the agent of hook:a can look at no server",
		hook("a, command: up"):                         "hook:a would be refused on web-1",
		hook("a, command: mine"):                       "hook:a may not run mine",
		hook("Web, message: 'Check web and db.'"):      "hook:Web would be refused on db;",
		hook("Web, agent: dba"):                        "hook:Web would be refused on db;",
		schedule("Web, command: --on web uptime"):      "",
		schedule("a, command: echo db"):                "",
		schedule("Web, command: '--on web,db uptime'"): "schedule:Web would be refused on db;",
		schedule("a, command: --on wbe uptime"):        `there is no server or tag "wbe"`,
		schedule("a, command: /up"):                    "schedule:a would be refused on web-1",
		schedule("a, command: /mine"):                  "schedule:a may not run mine",
		schedule("a, prompt: Check db"):                "schedule:a would be refused on db;",
	} {
		t.Setenv("GATEWAY_CONFIG_CONTENT", strings.ReplaceAll(site, "KEY", key)+text)
		cfg, _, findings := Load(t.Context(), config.Options{Platforms: all.Platforms.Config()})
		if cfg == nil {
			t.Fatalf("%s: %v", text, findings)
		}
		var got []string
		for _, f := range findings {
			if strings.Contains(f.Message, "hook:") || strings.Contains(f.Message, "schedule") {
				got = append(got, f.Message)
			}
		}
		if len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}
