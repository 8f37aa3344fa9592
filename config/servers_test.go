package config

import (
	"os"
	"strings"
	"testing"
)

const someHostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"

func TestServersThatCouldSendACommandAstrayAreRefused(t *testing.T) {
	const web = "servers:\n  web-1: {ssh: me@example.com, host_key: KEY, tags: web}\n"
	for text, want := range map[string]string{
		web + "commands: {up: {on: web}}":                                       "",
		web + "  db: {ssh: 'me@[2001:db8::1]:2222', host_key: KEY, via: web-1}": "",
		web + "  db: {ssh: me@example.com, host_key: KEY}":                      "runs there twice",
		web + "  db: {ssh: example.com, host_key: KEY}":                         "ssh must be USER@HOST",
		web + "  db: {ssh: me@db, host_key: 'SHA256:abc'}":                      "not a fingerprint",
		web + "  db: {ssh: me@db}":                                              "needs the key host_key",
		web + "  db: {ssh: me@db, host_key: KEY, via: db}":                      "leads through itself",
		web + "  db: {ssh: me@db, host_key: KEY, via: web}":                     "via must name another server",
		web + "  db: {ssh: me@db, host_key: KEY, tags: [web-1]}":                "could mean either",
		web + "commands: {up: {run: uptime, on: []}}":                           "must not run on this host instead",
		web + "commands: {up: {run: uptime, on: '${UNSET}'}}":                   "must not run on this host instead",
		web + "commands: {up: {run: uptime, on: webs}}":                         `no server or tag "webs"`,
		web + "commands: {up: {}}":                                              "needs the key run",
		web + "approvals: [{when: {server: db}}]":                               `no server or tag "db"`,
	} {
		isolate(t)
		t.Setenv("GATEWAY_CONFIG_CONTENT", strings.ReplaceAll(text, "KEY", someHostKey))
		_, findings := load(Options{})
		if got := report(findings); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func FuzzParseLogin(f *testing.F) {
	for _, seed := range []string{"me@example.com", "ssh://me@[::1]:22", "me@::1", "-oX@y", "me@host:+22"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		user, address, ok := ParseLogin(text)
		if !ok {
			return
		}
		sameUser, sameAddress, _ := ParseLogin(user + "@" + address)
		if sameUser != user || sameAddress != address || user[0] == '-' || address[0] == '-' || strings.ContainsAny(user+address, " \n\"'\\") {
			t.Errorf("%q gives %q at %q", text, user, address)
		}
	})
}

func TestAConfigThatWasOnlyFoundNamesNoServerOrKey(t *testing.T) {
	for _, text := range []string{"servers: {db: {ssh: me@db, host_key: " + someHostKey + "}}", "gateway: {ssh_key: id}"} {
		isolate(t)
		must(t, os.WriteFile("gateway.yaml", []byte(text), 0o600))
		if cfg, findings := load(Options{Interactive: true}); cfg != nil || !strings.Contains(report(findings), "only found") {
			t.Errorf("%s: got %q", text, report(findings))
		}
	}
}
