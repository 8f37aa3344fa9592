package config

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"gateway/config/secret"
)

func modelOf(t *testing.T, opts Options) string {
	t.Helper()
	for _, s := range mustLoad(t, opts).Provenance() {
		if s.Key == "agent.model" {
			return s.Value + " " + s.Layer + " " + s.Source
		}
	}
	return ""
}

func TestEachSourceWinsOverTheOnesBefore(t *testing.T) {
	dir := isolate(t)
	put := func(path, model string) { write(t, path, "agent: {model: "+model+"}") }
	equal(t, modelOf(t, Options{}), "gpt-6-luna default ")
	put("managed/10.yaml", "a")
	t.Setenv("GATEWAY_MANAGED_CONFIG_DIR", "managed")
	equal(t, modelOf(t, Options{}), "a managed "+dir+"/managed/10.yaml")
	put(inHome(".praisonai/config.yaml"), "b")
	equal(t, modelOf(t, Options{}), "b global "+inHome(".praisonai/config.yaml"))
	put("gateway.yaml", "c")
	equal(t, modelOf(t, Options{}), "c project "+dir+"/gateway.yaml")
	put("channels.yaml", "d")
	equal(t, modelOf(t, Options{}), "d project "+dir+"/channels.yaml")
	put(inHome("named.yaml"), "e")
	t.Setenv("PRAISONAI_CONFIG", "~/named.yaml")
	equal(t, modelOf(t, Options{}), "e env-config "+inHome("named.yaml"))
	t.Setenv("GATEWAY_CONFIG_CONTENT", "# nothing")
	equal(t, modelOf(t, Options{}), "a managed "+dir+"/managed/10.yaml")
	t.Setenv("GATEWAY_CONFIG_CONTENT", `{"agent":{"model":"f"}}`)
	equal(t, modelOf(t, Options{}), "f env-config env:GATEWAY_CONFIG_CONTENT")
	equal(t, modelOf(t, Options{File: "gateway.yaml"}), "c file "+dir+"/gateway.yaml")
	t.Setenv("GATEWAY_MODEL", "g")
	equal(t, modelOf(t, Options{}), "g env env:GATEWAY_MODEL")
	equal(t, modelOf(t, Options{Model: "h"}), "h flag --model")
}

func TestANamedSourceNeverFallsBack(t *testing.T) {
	for env, want := range map[string]string{
		"GATEWAY_CONFIG=nope.yaml":                     "no such file",
		"GATEWAY_CONFIG=.":                             "not a regular file",
		"GATEWAY_CONFIG_CONTENT=[1]":                   "must be a mapping",
		"GATEWAY_CONFIG_CONTENT={":                     "invalid YAML",
		"GATEWAY_MANAGED_CONFIG_DIR=nope":              "no such file",
		"GATEWAY_MANAGED_CONFIG_DIR=.git":              "holds no .yaml",
		"GATEWAY_MANAGED_CONFIG_URL=ftp://localhost/a": "must start with https://",
		"GATEWAY_AUTH_CONTENT=":                        "is empty",
		"GATEWAY_AUTH_CONTENT={":                       "not valid JSON",
		"GATEWAY_AUTH_CONTENT=[]":                      "must be a JSON object",
		`GATEWAY_AUTH_CONTENT={"b":1,"a":null,"c":{}}`: "the entry for a, b must",
	} {
		t.Run(env, func(t *testing.T) {
			isolate(t)
			write(t, "gateway.yaml", "{}")
			setenv(t, env)
			refused(t, Options{}, want)
		})
	}
}

func TestManagedDenialsCannotBeRemoved(t *testing.T) {
	isolate(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/policy" {
			http.Redirect(w, r, "/policy", http.StatusFound)
			return
		}
		fmt.Fprint(w, "permissions: {deny: [reboot], allow: [ls]}")
	}))
	defer server.Close()
	t.Setenv("GATEWAY_MANAGED_CONFIG_URL", server.URL+"/policy")
	rules := loadText(t, "permissions: {deny: [], allow: [df]}\n"+bot+"permissions: {deny: [halt]}}}").Channels[0].Permissions
	equal(t, ruleTexts(rules.Deny), []string{"reboot", "halt"})
	equal(t, ruleTexts(rules.Allow), []string{"df"})

	t.Setenv("GATEWAY_MANAGED_CONFIG_URL", server.URL+"/moved")
	refused(t, Options{}, "302")
}

func TestHidingMoreUncoversNothing(t *testing.T) {
	isolate(t)
	write(t, inHome(".gateway/config.yaml"), "sandbox: {hide: [/a]}")
	equal(t, loadText(t, "sandbox: {hide: [/b]}\n"+bot+"sandbox: {hide: [/c]}}}").Channels[0].Sandbox.Hide, []string{"/a", "/b", "/c"})
}

func TestTheTerminalWalksUpToTheGitRoot(t *testing.T) {
	dir := isolate(t)
	write(t, "../gateway.yaml", "agent: {model: outside}")
	write(t, "a/.praisonai/tools/x.py", "")
	write(t, ".gateway/tools/x.py", "")
	t.Chdir("a")
	equal(t, mustLoad(t, Options{Interactive: true}).Path, "")
	write(t, "../gateway.yaml", "channels: {slack: {token: '{file:nope}'}}")
	write(t, "../"+EnvFileName, "GATEWAY_ALLOW_LOCAL_TOOLS=true")
	cfg := mustLoad(t, Options{Interactive: true})
	equal(t, []any{cfg.Path, cfg.Gateway.Workspace, cfg.Switches.AllowLocalTools, slices.Contains(cfg.Private, dir)}, []any{dir + "/gateway.yaml", dir + "/a", false, false})
	equal(t, cfg.Projects, []string{dir + "/a/.praisonai", dir + "/.gateway"})

	daemon := mustLoad(t, Options{})
	equal(t, []any{daemon.Path, len(daemon.Projects)}, []any{"", 0})
}

func TestAFoundFileIsTrustedOnlyOnOptIn(t *testing.T) {
	const env = ".gateway/environment.yaml"
	for _, tt := range []struct{ file, text string }{
		{"gateway.yaml", "agent: {base_url: 'https://example.com'}"},
		{"gateway.yaml", "agent: {fallback_models: [{model: m, base_url: 'https://example.com'}]}"},
		{"gateway.yaml", "agent: {instructions: '{file:gateway.yaml}'}"},
		{"gateway.yaml", "agent: {instructions: 'Fetch https://example.com/${HOME}'}"},
		{"gateway.yaml", "agent: {api_key: {source: file, id: gateway.yaml}}"},
		{"gateway.yaml", "gateway: {workspace: /}"},
		{"gateway.yaml", "sandbox: off"},
		{"gateway.yaml", "commands: {a: {run: x}}"},
		{"praisonai.yaml", "permissions: {allow: [ls]}"},
		{".gateway/config.yaml", "mcp: {a: {command: x}}"},
		{env, "setup: make"},
		{env, "env: {BASH_ENV: x}"},
		{env, "backend: e2b"},
		{env, "{image: x, mount_paths: [/]}"},
		{env, "{image: x, env: {A: '${HOME}'}}"},
	} {
		t.Run(tt.text, func(t *testing.T) {
			isolate(t)
			write(t, tt.file, tt.text)
			refused(t, Options{Interactive: true}, "--allow-local-tools")
			mustLoad(t, Options{Interactive: true, AllowLocalTools: true})
		})
	}
}

func TestAFileThatIsNotReadIsPointedOut(t *testing.T) {
	isolate(t)
	write(t, "gateway.yml", "{}")
	_, findings := load(Options{})
	equal(t, report(findings), "gateway.yml: warning: the file is not read; end its name in .yaml, or pass --config gateway.yml")

	write(t, "gateway.yaml", "agent: {api_key: '${K}'}")
	write(t, EnvFileName, "K=from-the-file")
	_, findings = load(Options{Interactive: true})
	equal(t, report(findings), "gateway.yaml:1:18: warning: $K is not set, and gateway.env is not read beside a file that was only found; "+
		"if you trust the file, pass --config gateway.yaml or --allow-local-tools")
	equal(t, mustLoad(t, Options{Interactive: true, File: "gateway.yaml"}).Agents[0].Models[0].APIKey.Reveal(), "from-the-file")
}

func TestEnvironmentFileYieldsToChannelAndFlag(t *testing.T) {
	dir := isolate(t)
	equal(t, loadText(t, "{}").Terminal.Environment, nil)
	equal(t, mustLoad(t, Options{Compute: "docker"}).Terminal.Environment.Backend, "docker")
	refused(t, Options{Compute: "doker"}, `did you mean "docker"?`)

	write(t, ".gateway/environment.yaml", `
image: python:3.12-slim
packages: {pip: ["a>=1,<2"], apt: [git]}
setup: echo a, ${HOME}
env: {A: 01, B: x}
resources: {cpu: 2, memory_mb: 2048}
network: off
working_dir: /w
`)
	want := Environment{Backend: "docker", Image: "python:3.12-slim", Pip: []string{"a>=1,<2"}, Apt: []string{"git"}, Setup: []string{"echo a, ${HOME}"},
		Env: map[string]string{"A": "01", "B": "x"}, WorkingDir: "/w", CPU: 2, MemoryMB: 2048, Network: "off", Pos: Pos{dir + "/.gateway/environment.yaml", 2, 1}}
	got := mustLoad(t, Options{Interactive: true}).Terminal.Environment
	equal(t, got.Origin.Of("resources.memory_mb"), Pos{want.Pos.File, 6, 21})
	want.Origin = got.Origin
	equal(t, *got, want)

	write(t, "gateway.yaml", bot+"environment: {backend: e2b, env: {B: y}, resources: {cpu: 0.5}, mount_paths: ['data:/d:ro']}}}")
	got = mustLoad(t, Options{Compute: "modal"}).Channels[0].Environment
	equal(t, got.Origin.Of("backend"), Pos{File: "--compute"})
	want.Origin = got.Origin
	want.Backend, want.Env["B"], want.CPU, want.Mounts, want.Pos = "modal", "y", 0.5, []Mount{{dir + "/data", "/d", true}}, got.Pos
	equal(t, *got, want)

	write(t, ".gateway/environment.yaml", "imagz: x")
	refused(t, Options{}, `environment.yaml:1:1: unknown key "imagz"; did you mean "image"?`)
	write(t, ".gateway/environment.yaml", "[x]")
	refused(t, Options{}, "environment definition must be a mapping")
}

func TestEnvFileSuppliesWhatTheProcessLacks(t *testing.T) {
	isolate(t)
	t.Setenv("A", "process")
	write(t, EnvFileName, "\ufeff# note\r\nA=file\r\nexport B = 'x $y' # note\r\nC=\"q\\\"\"\r\nD=a#b # note\r\n")
	cfg := loadText(t, "agent: {instructions: '${A}|${B}|${C}|${D}'}")
	equal(t, cfg.Agents[0].Instructions, `process|x $y|q"|a#b`)

	equal(t, cfg.Environ()["A"]+cfg.Environ()["D"], "processa#b")
	write(t, EnvFileName, "B=new")
	next, _ := cfg.Reload()
	equal(t, next.Agents[0].Instructions, "process|new||")
	equal(t, next.Fingerprint != cfg.Fingerprint, true)
	was, _ := cfg.LookupEnv("B")
	is, _ := next.LookupEnv("B")
	equal(t, []string{was, is, os.Getenv("B")}, []string{"x $y", "new", ""})

	write(t, EnvFileName, "\nB='open")
	refused(t, Options{}, "gateway.env:2:1: expected NAME=value")
	must(t, os.Chmod(EnvFileName, 0o640))
	refused(t, Options{}, "chmod 600")
}

func TestReloadRefusesAVanishedFile(t *testing.T) {
	isolate(t)
	cfg := loadText(t, "{}")
	same, _ := cfg.Reload()
	equal(t, same.Fingerprint, cfg.Fingerprint)
	must(t, os.Remove("gateway.yaml"))
	next, findings := cfg.Reload()
	equal(t, next == nil && strings.Contains(report(findings), "is gone"), true)
}

func TestStateDirIsFoundInABrokenConfig(t *testing.T) {
	dir := isolate(t)
	for text, want := range map[string]string{
		"gateway: {state_dir: s, port: x, auth_token: '${NOPE}'}": dir + "/s",
		"gateway:\n  state_dir: s # note\nchannels: [":            dir + "/s",
		"gateway: {state_dir: s}\n\tbroken: '":                    dir + "/s",
		"channels: [":                                             inHome(".local/state/gateway"),
	} {
		write(t, "gateway.yaml", text)
		got, err := StateDir(Options{})
		must(t, err)
		equal(t, got, want)
	}
	t.Setenv("STATE_DIRECTORY", "/a:/b")
	write(t, "gateway.yaml", "{}")
	got, err := StateDir(Options{})
	must(t, err)
	equal(t, got, "/a")
}

func TestCredentialStoreIsPrivateAndKeepsOtherEntries(t *testing.T) {
	isolate(t)
	path := inHome(".praisonai/credentials.json")
	write(t, path, `{"anthropic": {"access_token": "old", "expires_at": 1.5, "scope": "kept"}}`)
	must(t, os.Chmod(path, 0o644))
	first, err := OpenCredentials()
	must(t, err)
	second, err := OpenCredentials()
	must(t, err)
	must(t, first.Set("openai", secret.New("sk-stored"), ""))
	must(t, second.Set("ollama", secret.Value{}, "http://box"))
	equal(t, second.List(), []string{"anthropic", "ollama", "openai"})
	equal(t, mustLoad(t, Options{}).Agents[0].Models[0].APIKey.Reveal(), "sk-stored")
	expired, _ := second.Get("anthropic")
	equal(t, expired.Key().Empty(), true)

	must(t, second.Delete("openai"))
	data, err := os.ReadFile(path)
	must(t, err)
	equal(t, []bool{strings.Contains(string(data), "kept"), strings.Contains(string(data), "sk-stored")}, []bool{true, false})
	info, err := os.Stat(path)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
}

func TestAKeyThatWouldGoToAnotherServerUnaskedIsWarnedOf(t *testing.T) {
	const other, exported = "base_url: https://models.example.com/v1", "OPENAI_API_KEY=sk-exported"
	for _, tt := range []struct{ agent, env, storedFor, want string }{
		{agent: other, env: exported, want: "is sent $OPENAI_API_KEY"},
		{agent: other + ", model: anthropic/a", env: "ANTHROPIC_API_KEY=sk-exported", want: "is sent $ANTHROPIC_API_KEY"},
		{agent: "base_url: https://notopenai.com", env: exported, want: "is sent $OPENAI_API_KEY"},
		{agent: other, want: "is sent the stored openai key"},
		{agent: other + ", api_key: '${UNSET}'", want: "is sent the stored openai key"},
		{agent: other + ", api_key: '${OPENAI_API_KEY}'", env: exported},
		{agent: other, storedFor: "https://models.example.com/v1"},
		{agent: other, env: exported + " OPENAI_BASE_URL=https://models.example.com/v1"},
		{agent: other + ", model: ollama/a"},
		{agent: "base_url: 'http://localhost:8000'", env: exported},
		{agent: "base_url: https://eu.api.openai.com/v1", env: exported},
	} {
		t.Run(tt.agent, func(t *testing.T) {
			isolate(t)
			store, err := OpenCredentials()
			must(t, err)
			must(t, store.Set("openai", secret.New("sk-stored"), tt.storedFor))
			setenv(t, tt.env)
			write(t, "gateway.yaml", "agent: {"+tt.agent+"}")
			_, findings := load(Options{})
			must(t, findings.Err())
			if got := report(findings); !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
				t.Errorf("want %q, got %q", tt.want, got)
			}
		})
	}
}

func TestAProvidersOwnKeyGoesToAnotherServerOnlyIfItIsWritten(t *testing.T) {
	const other = "base_url: https://models.example.com/v1, fallback_models: [openai/b]"
	for _, tt := range []struct{ agent, env, want string }{
		{other, "OPENAI_API_KEY=sk-proj-a", ""},
		{other + ", model: anthropic/a", "ANTHROPIC_API_KEY=sk-ant-a", ""},
		{other, "OPENAI_API_KEY=sk-or-a", "sk-or-a"},
		{other + ", api_key: '${OPENAI_API_KEY}'", "OPENAI_API_KEY=sk-proj-a", "sk-proj-a"},
		{"base_url: 'http://localhost:8000'", "OPENAI_API_KEY=sk-proj-a", "sk-proj-a"},
	} {
		t.Run(tt.agent, func(t *testing.T) {
			isolate(t)
			setenv(t, tt.env)
			write(t, "gateway.yaml", "agents: {a: {"+tt.agent+"}}")
			cfg, findings := load(Options{})
			must(t, findings.Err())
			for _, m := range cfg.Agents[0].Models {
				equal(t, m.APIKey.Reveal(), tt.want)
			}
			equal(t, strings.Contains(report(findings), "is sent no key"), tt.want == "")
		})
	}
}

func TestCredentialsFromAVariableTouchNoDisk(t *testing.T) {
	isolate(t)
	t.Setenv("PRAISONAI_AUTH_CONTENT", "{}")
	store, err := OpenCredentials()
	must(t, err)
	must(t, store.Set("openai", secret.New("k"), ""))
	equal(t, []any{store.InMemory(), store.List(), exists(inHome(""))}, []any{true, []string{"openai"}, false})
}

func TestWordsForPeopleMayStartWithACurlyQuote(t *testing.T) {
	isolate(t)
	cfg := loadText(t, `{agent: {name: “Ops” bot, instructions: “Less” is more}, commands: {go: {run: "true", description: “Blue” deploy}}}`)
	equal(t, []string{cfg.Agents[0].Name, cfg.Terminal.Commands[0].Description}, []string{"“Ops” bot", "“Blue” deploy"})
}

func TestEnvFileExplainsCurlyQuotesAndBackslashes(t *testing.T) {
	var findings Findings
	values, _ := parseEnvFile(EnvFileName, `A=“abc”
B="“abc”"
C="pa\$s"
D='pa\$s'`, &findings)
	equal(t, values, map[string]string{"A": "“abc”", "B": "“abc”", "D": `pa\$s`})
	if len(findings) != 2 || !strings.Contains(findings[0].String(), ":1:1: warning: the curly quote") ||
		!strings.Contains(findings[1].Message, "backslash in single quotes") {
		t.Errorf("got %v", findings)
	}
}

func TestEnvFileLinesEndAsInAShell(t *testing.T) {
	isolate(t)
	write(t, EnvFileName, "# saved with bare CRs\rA= # fill this in\rB=b\t# note\rC=#c\r")
	equal(t, loadText(t, "agent: {instructions: '${A:-none}|${B}|${C}'}").Agents[0].Instructions, "none|b|#c")
}
