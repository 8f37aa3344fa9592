package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestChangesNameWhatDiffersAndKeepPromptsAndURLsOut(t *testing.T) {
	with := func(pairs ...string) *Config {
		var all []Setting
		for pair := range slices.Chunk(pairs, 2) {
			all = append(all, Setting{Key: pair[0], Value: pair[1]})
		}
		return &Config{settings: func() []Setting { return slices.Clone(all) }}
	}
	var rules []string
	for i := range 1000 {
		rules = append(rules, fmt.Sprint("rule ", i))
	}
	old := with("same", "1", "gone", "x", "layers", "a", "permissions.deny", strings.Join(rules[:999], ", "), "schedules[0].prompt", "a")
	next := with("same", "1", "users", "", "layers", "a", "layers", "b", "permissions.deny", strings.Join(rules[1:], ", "),
		"schedules[0].prompt", "b", "environment.env.KEY", "c", "channels.c.approval_webhook_url", "https://example.com/d")
	want := "[channels.c.approval_webhook_url: changed environment.env.KEY: changed gone: x → (not set) layers: a → a, b " +
		"permissions.deny: changed; added rule 999; removed rule 0 schedules[0].prompt: changed users: (not set) → (empty)]"
	if got := fmt.Sprint(next.Changes(old)); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestChangesMaskWhatAScriptTakesFromTheEnvFile(t *testing.T) {
	isolate(t)
	write(t, EnvFileName, "PING=https://example.com/ping/9f86d081884c")
	old, next := loadText(t, "commands: {up: {run: 'curl ${PING}'}}"), loadText(t, "commands: {up: {run: 'curl -f ${PING}'}}")
	equal(t, fmt.Sprint(next.Changes(old)), "[commands.up.run: curl [secret] → curl -f [secret]]")
}
