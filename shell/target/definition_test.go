package target_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/channels/all"
	"gateway/config"
	"gateway/shell/box"
	"gateway/shell/egress"
	"gateway/shell/target"
)

func TestValidate(t *testing.T) {
	type env = config.Environment
	mounts := []config.Mount{{Source: "/srv", Target: "/srv"}}
	for _, tt := range []struct {
		env   env
		hosts string
		want  string // one part for each error
	}{
		{env{Backend: "local", Pip: []string{"x"}, Network: "off", WorkingDir: "app"}, "", ""},
		{env{Backend: "local", Image: "x", Apt: []string{"x"}, CPU: 1, Mounts: mounts}, "", "image|apt|resources|mount"},
		{env{Backend: "local", Network: "allowlist"}, "example.com", ""},
		{env{Backend: "docker", GPU: "all", Mounts: mounts, Network: "allowlist"}, "*.example.com example.org:22 192.0.2.0/24 [2001:db8::1]:443", ""},
		{env{Backend: "docker", GPU: "A100", WorkingDir: "app"}, "", "relative|A100"},
		{env{Backend: "docker", Network: "allowlist"}, "", "warning: the allowlist is empty"},
		{env{Backend: "docker", Network: "allowlist"}, "https://example.com * example.com:0", `https://|"*"|:0`},
		{env{Backend: "e2b", GPU: "T4", Mounts: mounts, Pip: []string{"x"}, Network: "off"}, "", "mount|network off|GPU"},
		{env{Backend: "daytona", CPU: 0.5, MemoryMB: 1500}, "", "CPU|1024"},
		{env{Backend: "flyio", Network: "off", MemoryMB: 1000}, "", "network: off|256"},
		{env{Backend: "flyio", CPU: 2, MemoryMB: 6144}, "", ""},
		{env{Backend: "flyio", CPU: 3}, "", "even number"},
		{env{Backend: "flyio", CPU: 8}, "", "256 from 2048 to 16384"},
		{env{Backend: "flyio", MemoryMB: 3072}, "", "2048 from 2048 to 8192"},
		{env{Backend: "daytona", Network: "allowlist"}, "example.com 2001:db8::/32", "both names and addresses|IPv6"},
		{env{Backend: "flyio", GPU: "a10"}, "", "GPU"},
		{env{Backend: "modal", GPU: "T4", CPU: 0.5, Network: "allowlist"}, "example.com:22", "one port"},
		{env{Backend: "daytona", Image: "python\nRUN make"}, "", "one name"},
		{env{Backend: "podman"}, "", "unknown back end"},
	} {
		tt.env.Pos = config.Pos{File: "environment.yaml", Line: 1, Col: 1}
		tt.env.Origin.Keys = map[string]config.Pos{"network": tt.env.Pos}
		errs := target.Validate(&config.Channel{Environment: &tt.env, Sandbox: config.Sandbox{Network: config.NetworkOpen, Hosts: strings.Fields(tt.hosts)}})
		want := strings.FieldsFunc(tt.want, func(r rune) bool { return r == '|' })
		ok := len(errs) == len(want)
		for i := 0; ok && i < len(want); i++ {
			ok = strings.HasPrefix(errs[i].String(), "environment.yaml:1:1: ") && strings.Contains(errs[i].String(), want[i])
		}
		if !ok {
			t.Errorf("%+v: got %v, want %q", tt.env, errs, want)
		}
	}
}

// Package config imports no back end, so it has their names a second time.
func TestTheConfigTakesEveryBackEnd(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range target.Backends() {
		t.Setenv("GATEWAY_CONFIG_CONTENT", "environment: {backend: "+name+"}")
		if _, findings := config.Load(config.Options{}); findings.Err() != nil {
			t.Errorf("%v; add it to the values of Environment.Backend in config/policy.go", findings.Err())
		}
	}
}

func TestDescribe(t *testing.T) {
	open := config.Sandbox{Network: config.NetworkOpen}
	for want, ch := range map[string]config.Channel{
		"":                                      {},
		"local, network full":                   {Environment: &config.Environment{Backend: "local"}, Sandbox: open},
		"docker, python:3.12-slim, network off": {Environment: &config.Environment{Backend: "docker"}},
		"e2b, mine, network off":                {Environment: &config.Environment{Backend: "e2b", Image: "mine", Network: "off"}, Sandbox: open},

		"local, network off, writes to this host's /srv": {Environment: &config.Environment{Backend: "local"}, Sandbox: config.Sandbox{Write: []string{"/srv"}}},
		"docker, mine, network off, writes to this host's /b": {Environment: &config.Environment{
			Backend: "docker", Image: "mine", Mounts: []config.Mount{{Source: "/a", ReadOnly: true}, {Source: "/b"}},
		}},
	} {
		if got := target.Describe(&ch); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzEnvironmentFile(f *testing.F) {
	f.Add("image: a:1\npackages: {apt: [git], pip: pytest}\nsetup: make\nenv: {A: 1}\nmount_paths: ['/usr:/u:ro']\nnetwork: allowlist", "*.example.com:443")
	f.Add("backend: flyio\nresources: {cpu: 2, memory_mb: 4096, gpu: a10}\nworking_dir: /w", "")
	f.Add("backend: daytona\nnetwork: allowlist", "192.0.2.0/24")
	dir := f.TempDir()
	f.Setenv("HOME", f.TempDir())
	main := filepath.Join(dir, "gateway.yaml")
	if err := errors.Join(os.Mkdir(filepath.Join(dir, ".gateway"), 0o700), os.WriteFile(main, []byte("channels: {telegram: {token: '1:a'}}"), 0o600)); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text, host string) {
		if h, ok := egress.ParseRule(host); ok {
			if again, _ := egress.ParseRule(h.String()); again.Name != h.Name || again.Range != h.Range || strings.ContainsAny(h.String(), ", \n") {
				t.Errorf("%q would reach a vendor as %q", host, h)
			}
		}
		if strings.Contains(text, "file") { // keeps the fuzzer off the machine's own files
			t.Skip()
		}
		if err := os.WriteFile(filepath.Join(dir, ".gateway", "environment.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, _ := config.Load(config.Options{File: main, Platforms: all.Platforms.Config()})
		if cfg == nil || cfg.Channels[0].Environment == nil {
			return
		}
		ch := cfg.Channels[0]
		ch.Sandbox.Hosts = []string{host}
		if e := ch.Environment; target.Validate(ch).Err() == nil {
			isOption := func(name string) bool { return name == "" || name[0] == '-' }
			if !(e.CPU >= 0) || e.MemoryMB < 0 || slices.ContainsFunc(slices.Concat(e.Pip, e.Apt, e.Npm), isOption) || !strings.HasPrefix(target.Describe(ch), e.Backend) {
				t.Errorf("accepted %+v", e)
			}
			box.Hash(e) // panics unless it is plain data
		}
	})
}
