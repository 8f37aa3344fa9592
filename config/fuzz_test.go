package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Run these with -fuzzminimizetime 20x. By default the fuzzer spends up to a
// minute on shrinking each new input, and counts no runs meanwhile.

func FuzzLoad(f *testing.F) {
	f.Add(everything)
	f.Add("sandbox: off\nagents: {a: , b: {fallback_models: 'x, y'}}\nchannels: {slack: {token: {env: A}, sandbox: on}, console: }")
	f.Add("x-a: &a {token: {env:A}}\nchannels: {telegram: {<<: *a, bindings: [[], x], allowed_users: {a: b}}}\nschedules: a,b\nmcp: [a]")
	f.Add("gateway: {workspace: '${A_KEY}', host: '${B:-${A_KEY}}'}\ncommands: {a: {run: 'x ${A_KEY}'}}\npermissions: {deny: '${A_KEY} *'}")
	f.Add("environment: {image: a, packages: {pip: [a], apt: b}, env: {A: '${A_KEY}'}, mount_paths: ['a:/b:ro'], resources: {cpu: 1}}")
	const hidden = "Hunter2-hunter2"
	isolate(f)
	f.Setenv("A_KEY", hidden)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") || strings.Contains(text, hidden) { // the first keeps the fuzzer off the machine's own files
			t.Skip()
		}
		write(t, "gateway.yaml", text)
		cfg, findings := load(Options{})
		if (cfg == nil) != (findings.Err() != nil) || strings.Contains(report(findings), hidden) {
			t.Fatalf("config is %v with findings:\n%s", cfg, report(findings))
		}
		state, err := StateDir(Options{})
		if cfg == nil {
			return
		}
		must(t, err)
		equal(t, state, cfg.Gateway.StateDir)
		if shown := fmt.Sprint(cfg.Provenance()); strings.Contains(shown, hidden) {
			t.Fatalf("provenance shows the secret: %s", shown)
		}
		for _, ch := range append(cfg.Channels, cfg.Terminal) {
			checkChannel(t, cfg, ch)
		}
	})
}

// checkChannel holds a channel to what the other packages take for granted.
func checkChannel(t *testing.T, cfg *Config, ch *Channel) {
	if ch.Connection.Platform == "" || ch.Shell.Timeout <= 0 || ch.Approval.Timeout <= 0 || ch.Approval.Quorum < 1 {
		t.Errorf("a setting has no usable value: %+v", ch)
	}
	for _, dir := range append([]string{cfg.Gateway.Workspace}, ch.Sandbox.Write...) {
		if !filepath.IsAbs(dir) || Within(dir, cfg.Path) || Within(dir, cfg.Gateway.StateDir) {
			t.Errorf("commands may write %q", dir)
		}
	}
	for _, b := range ch.Bindings {
		equal(t, cfg.Agent(b.Agent) != nil, true)
	}
	for _, key := range ch.Routes {
		equal(t, cfg.Agent(key) != nil, true)
	}
	for _, rule := range slices.Concat(ch.Permissions.Allow, ch.Permissions.Ask, ch.Permissions.Deny) {
		equal(t, len(rule.Words) > 0, true)
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add("# note\nA=a#b # note\nexport B = 'x $y'\nC=\"q\\\"\\n\" # note\nD=\nE='open")
	f.Fuzz(func(t *testing.T, text string) {
		var findings Findings
		values, _ := parseEnvFile("", text, &findings)
		var assignments int
		for line := range strings.SplitSeq(text, "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				assignments++
			}
		}
		if read := len(values) + len(findings); read > assignments || read == 0 && assignments > 0 {
			t.Fatalf("%d lines gave %q and:\n%s", assignments, values, report(findings))
		}
		var again strings.Builder
		for name, value := range values {
			if strings.Contains(value, "\x00") {
				t.Fatalf("no variable can hold %q", value)
			}
			fmt.Fprintf(&again, "%s=%q\n", name, value)
		}
		reread, _ := parseEnvFile("", again.String(), &findings)
		equal(t, reread, values)
	})
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`echo "a \" b" c\ d 'e'f *`)
	f.Add("a $(b) | c # d")
	f.Fuzz(func(t *testing.T, text string) {
		words, err := splitWords(text)
		if err != nil || strings.ContainsAny(text, "\x00\r\n") { // the parser drops the first two, and a rule has one line
			return
		}
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
		}
		again, err := splitWords(strings.Join(quoted, " "))
		if len(text) < 1<<10 { // quoting may take a longer one past the limit
			must(t, err)
			equal(t, again, words)
		}
	})
}
