package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/config/secret"
)

const everything = `
gateway: {host: '[::1]', port: "${PORT:-9000}", workspace: ws, drain_timeout: 0, retention: 7d, database_url: "postgres://u:p%40ssword@db/x"}
agent: {temperature: 0.5, max_steps: 3, name: ignored}
agents:
  ops:
    llm: ollama/llama3
    system_prompt: Cost is $5, $${kept} and {curly}.
    seed: 7
    tools: read_file, web_crawl
    redact_pii: Yes
    tool_schemas: {read_file: {properties: {path: {maxLength: 8, const: "1"}}}}
  other:
permissions: {allow: ["df *"], deny: 'rm -rf /, echo "a b" c\ d', default: deny}
sandbox: {read: [~/.kube], env: KUBECONFIG, escalate: off}
commands:
  deploy: {run: './d "${1}" $X', cwd: app, timeout: 30m, users: ["+1 555"], ask: no, unconfined: 1, detach: ON}
  disk: {run: df}
channels:
  team:
    platform: Slack
    token: xoxb-token
    app_token: xapp-token
    allowed_users: [0123, "U1, U2", 1700000000.000100]
    allowed_channels:
    group_policy: all
    routes: {dm: other}
    bindings: [{agent: ops, role: S1, trust: untrusted, allow_tools: [], deny_tools: "a,b", priority: -1}]
    permissions: {allow: [uptime]}
    sandbox: {network: false, guard_attributes: no}
    commands: {deploy: {run: other}}
  whatsapp: {token: t, phone_number_id: 1, verify_token: v, app_secret: s, owner_user_id: +15551234567, allowed_channels: [+1 555-1, 12-34], sandbox: off}
  email: {token: t, email_address: bot@example.com, allowed_users: Ada@Example.com}
mcp:
  local: {command: "./bin/srv --name 'a b'", trusted: [x]}
  remote: {url: "https://example.com/mcp", headers: {Authorization: Bearer literal}}
schedules:
  - {name: am, cron: 0 9 * * *, timezone: Asia/Tokyo, channel: team, chat: 012, prompt: hi}
`

func TestEverySettingIsResolved(t *testing.T) {
	dir := isolate(t)
	cfg := loadText(t, everything)

	g := cfg.Gateway
	equal(t, g.Origin.Of("bind_host"), Pos{"gateway.yaml", 2, 11})
	g.Origin = Origin{}
	equal(t, g, Gateway{BindHost: "::1", Port: 9000, ControlPlane: true, StateDir: inHome(".local/state/gateway"), Workspace: dir + "/ws",
		DatabaseURL: secret.New("postgres://u:p%40ssword@db/x"), MaxConcurrentRuns: 256, Retention: 7 * 24 * time.Hour})

	ops := *cfg.Agents[0]
	ops.Origin = Origin{}
	equal(t, ops, Agent{Key: "ops", Name: "ops", Instructions: "Cost is $5, ${kept} and {curly}.", Models: []Model{{Provider: Ollama, Name: "llama3"}},
		Temperature: new(0.5), Seed: new(7), Tools: []string{"read_file", "web_crawl"}, MaxSteps: 3, RedactPII: true,
		ToolSchemas: map[string]json.RawMessage{"read_file": []byte(`{"properties":{"path":{"const":"1","maxLength":8}}}`)}})

	team := cfg.Channel("team")
	equal(t, team.Connection, Connection{Platform: "slack", Token: secret.New("xoxb-token"), Own: map[string]secret.Value{"app_token": secret.New("xapp-token")}})
	equal(t, team.AllowedUsers, IDs{true, []string{"0123", "U1", "U2", "1700000000.000100"}})
	equal(t, team.AllowedChannels, IDs{Set: true})
	equal(t, team.GroupPolicy, RespondAll)
	equal(t, team.Routes, map[string]string{"dm": "other"})
	equal(t, team.Bindings, []Binding{{Agent: "ops", Role: "group:S1", Priority: -1, Untrusted: true, AllowTools: IDs{Set: true}, DenyTools: []string{"a", "b"}, Pos: team.Bindings[0].Pos}})
	equal(t, team.Shell, Shell{AutoApprove: true, JobTimeout: 2 * time.Hour, Timeout: 5 * time.Minute})
	equal(t, team.Approval, Approval{Mode: ModeChannel, Timeout: 5 * time.Minute, Task: 30 * time.Minute, Quorum: 1, Self: true, HTTPHost: "127.0.0.1", HTTPPort: 8899})
	equal(t, ruleTexts(team.Permissions.Allow), []string{"df *", "uptime"})
	equal(t, team.Permissions.Deny[1].Words, []string{"echo", "a b", "c d"})
	equal(t, team.Permissions.DenyByDefault, true)
	equal(t, team.Sandbox, Sandbox{Read: []string{inHome(".kube")}, Env: []string{"KUBECONFIG"}, LooseAttributes: true})
	equal(t, cfg.Terminal.Sandbox.LooseAttributes, false)
	equal(t, []int{team.Origin.Of("sandbox.escalate").Line, team.Origin.Of("sandbox.network").Line, team.Origin.Of("allow_shell").Line}, []int{14, 29, 0})
	equal(t, team.Commands[0], Command{Name: "deploy", Run: "other", Shown: "other", Ask: true, Pos: team.Commands[0].Pos})
	equal(t, team.Commands[1].Name, "disk")

	whatsapp := cfg.Channel("whatsapp")
	equal(t, whatsapp.Owner, "15551234567")
	equal(t, whatsapp.AllowedChannels.List, []string{"15551", "12-34"})
	equal(t, whatsapp.Sandbox.Off, true)
	equal(t, whatsapp.Commands[0].Users.List, []string{"1555"})
	equal(t, fmt.Sprintln(whatsapp.Connection.Text("webhook_host"), whatsapp.Connection.Port("webhook_port"), whatsapp.Connection.Text("webhook_path")), "127.0.0.1 8080 /webhook\n")
	equal(t, cfg.Channel("email").Connection.Text("imap_server"), "imap.gmail.com")
	equal(t, cfg.Channel("email").AllowedUsers.List, []string{"ada@example.com"})

	console, terminal := cfg.Channels[3], cfg.Terminal
	equal(t, []any{console.Name, console.Owner, console.Shell.Allow}, []any{"console", Operator, false})
	equal(t, []any{terminal.Connection.Platform, terminal.Owner, terminal.Shell.Allow, terminal.Shell.AutoApprove}, []any{Terminal, Operator, true, false})
	equal(t, ruleTexts(terminal.Permissions.Allow), []string{"df *"})
	equal(t, terminal.Commands[0], Command{Name: "deploy", Run: `./d "${1}" $X`, Shown: `./d "${1}" $X`, Dir: dir + "/app", Timeout: 30 * time.Minute,
		Users: IDs{true, []string{"+1 555"}}, Unconfined: true, Detach: true, Pos: Pos{"gateway.yaml", 16, 3}})

	equal(t, cfg.MCP, []MCPServer{
		{Name: "local", Command: []string{dir + "/bin/srv", "--name", "a b"}, Dir: dir, Trusted: []string{"x"}},
		{Name: "remote", URL: "https://example.com/mcp", Headers: map[string]secret.Value{"Authorization": secret.New("Bearer literal")}},
	})
	equal(t, cfg.Schedules[0].Chat, "012")
	equal(t, cfg.Schedules[0].Next(time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)).UTC(), time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC))
}

func TestNoConfigGivesAConsoleThatAsks(t *testing.T) {
	dir := isolate(t)
	cfg, findings := load(Options{})
	equal(t, report(findings), "")
	equal(t, []any{cfg.Path, len(cfg.Channels), cfg.Agents[0].Key}, []any{"", 1, DefaultAgent})
	equal(t, cfg.Agents[0].Models, []Model{{Provider: OpenAI, Name: "gpt-6-luna"}})
	equal(t, cfg.Channel("console").Shell, Shell{Allow: true, Timeout: 5 * time.Minute, JobTimeout: 2 * time.Hour})
	equal(t, []bool{slices.Contains(cfg.Watched, dir+"/gateway.yaml"), slices.Contains(cfg.Private, dir), exists(inHome(""))}, []bool{true, false, false})
}

func TestFilesReadTheSameHoweverSaved(t *testing.T) {
	isolate(t)
	want := loadText(t, everything).Provenance()
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(everything) {
		wide = append(wide, c, 0)
	}
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(everything, "\n", "\r\n"), string(wide), everything + "---\n"} {
		equal(t, loadText(t, text).Provenance(), want)
	}
}

func TestMergeKeysShareSettings(t *testing.T) {
	isolate(t)
	cfg := loadText(t, "x-bot: &b {token: t, allow_shell: yes}\nchannels: {discord: {<<: *b}, telegram: {allow_shell: no, <<: *b}}")
	equal(t, []bool{cfg.Channels[0].Shell.Allow, cfg.Channels[1].Shell.Allow}, []bool{true, false})
}

func TestReferencesExpandOnce(t *testing.T) {
	dir := isolate(t)
	setenv(t, "A=from-env NESTED=${A} CREDENTIALS_DIRECTORY="+dir+"/creds")
	write(t, "token", "\ufefffrom-file\r\n")
	write(t, "creds/bot", "from-systemd\n")
	for written, want := range map[string]string{
		"${A}": "from-env", "{env:A}": "from-env", "'{env:A}'": "from-env", "{source: env, id: A}": "from-env", "${B:-${A}}": "from-env",
		"{file:token}": "from-file", "{file: token}": "from-file", "{source: file, id: token}": "from-file",
		"{file:bot}": "from-systemd", "'{file:${CREDENTIALS_DIRECTORY}/bot}'": "from-systemd", "${NESTED}": "${A}",
	} {
		cfg := loadText(t, "channels:\n  telegram:\n    token: "+written)
		equal(t, cfg.Channels[0].Connection.Token.Reveal(), want)
		equal(t, slices.Contains(cfg.Secrets, secret.New(want)), true)
	}
}

func TestScriptsKeepTheShellsOwnVariables(t *testing.T) {
	isolate(t)
	t.Setenv("APP", "shop")
	cfg := loadText(t, "commands: {a: {run: 'for f in ${APP}/*; do echo ${f} ${g:-x} ${#f}; done'}}")
	equal(t, cfg.Terminal.Commands[0].Run, "for f in shop/*; do echo ${f} ${g:-x} ${#f}; done")
}

func TestANamedCommandIsShownWithoutItsSecrets(t *testing.T) {
	dir := isolate(t)
	setenv(t, "DEPLOY_TOKEN=from-a-variable TARGET=production")
	write(t, dir+"/api.key", "from-a-file\n")
	write(t, dir+"/flags", "--verbose\n")
	c := loadText(t, "commands: {deploy: {run: './d ${TARGET} ${DEPLOY_TOKEN} {file:api.key} {file:flags}'}}").Terminal.Commands[0]
	equal(t, c.Run, "./d production from-a-variable from-a-file --verbose")
	equal(t, c.Shown, "./d production "+secret.Masked+" "+secret.Masked+" --verbose")
}

func TestACardShowsNothingFromTheEnvFile(t *testing.T) {
	isolate(t)
	write(t, EnvFileName, "HOOK=https://example.com/T0/B0/xyz\nUNUSED=--silent")
	c := loadText(t, "commands: {ping: {run: 'curl --silent ${HOOK}'}}").Terminal.Commands[0]
	equal(t, []string{c.Run, c.Shown}, []string{"curl --silent https://example.com/T0/B0/xyz", "curl --silent " + secret.Masked})
}

func TestWhatCommandsAreHandedIsMasked(t *testing.T) {
	isolate(t)
	setenv(t, "GH_TOKEN=hidden-1 PGPASSWORD=hidden-2 DB_PASS=hidden-3 API_KEY_2=hidden-4 DSN=postgres://u:hidden-5@db/x V=hidden-6 MONKEY=shown-1 TOKEN_FILE=shown-2")
	cfg := loadText(t, "sandbox: {env: 'GH_TOKEN, PGPASSWORD, DB_PASS, API_KEY_2, DSN, MONKEY, TOKEN_FILE'}\nenvironment: {env: {NPM_TOKEN: '${V}'}}")
	got := secret.NewMasker(cfg.Secrets...).Mask("hidden-1 hidden-2 hidden-3 hidden-4 hidden-5 hidden-6 shown-1 shown-2")
	equal(t, got, strings.Repeat(secret.Masked+" ", 6)+"shown-1 shown-2")
}

func TestChannelsFallBackToVariables(t *testing.T) {
	isolate(t)
	setenv(t, "TELEGRAM_BOT_TOKEN=1:a TELEGRAM_CHAT_ID=5 TELEGRAM_APPROVERS=1,2 SLACK_APPROVERS= SLACK_APP_TOKEN=x DISCORD_APPROVERS=9 APPROVAL_WEBHOOK_URL=http://[::1]/a")
	cfg := loadText(t, "channels: {telegram: , slack: {token: '${NOPE}'}, discord: {token: t, approval_users: '${NOPE}'}}")
	telegram, slack, discord := cfg.Channels[0], cfg.Channels[1], cfg.Channels[2]
	equal(t, []string{telegram.Connection.Token.Reveal(), telegram.Disabled, telegram.Approval.EnvChat, telegram.Approval.EnvWebhookURL}, []string{"1:a", "", "5", "http://[::1]/a"})
	equal(t, telegram.Approval.Users, IDs{true, []string{"1", "2"}})
	equal(t, telegram.Origin.Of("approval_users"), Pos{File: "$TELEGRAM_APPROVERS"})
	equal(t, slack.Disabled, "token is empty (set $NOPE)")
	equal(t, []IDs{slack.Approval.Users, discord.Approval.Users}, []IDs{{Set: true}, {Set: true}})

	t.Setenv("APPROVAL_WEBHOOK_URL", "http://example.com")
	refused(t, Options{}, "$APPROVAL_WEBHOOK_URL: approval_webhook_url must start with https://")
}

func TestKeysGoOnlyToTheirOwnEndpoints(t *testing.T) {
	const keys = "OPENAI_API_KEY=o ANTHROPIC_API_KEY=a "
	for _, tt := range []struct{ name, env, text, flag, want string }{
		{"variables", keys + "OPENAI_BASE_URL=http://p/v1/", "{}", "", "openai gpt-6-luna http://p/v1 o"},
		{"ollama", keys + "OLLAMA_HOST=box", "agent: {model: ollama/a/b}", "", "ollama a/b http://box:11434 "},
		{"flag changes provider", keys, "agent: {api_key: k, base_url: 'http://p'}", "anthropic/c", "anthropic c  a"},
		{"variable keeps provider", keys + "PRAISONAI_MODEL=m", "agent: {api_key: k}", "", "openai m  k"},
		{"agent changes endpoint", "", "agent: {api_key: k, base_url: 'http://p'}\nagents: {a: {base_url: 'http://q'}}", "", "openai gpt-6-luna http://q "},
		{"endpoint unset", "", "agent: {api_key: k, base_url: '${NOPE}'}", "", "openai gpt-6-luna  "},
		{"store", `GATEWAY_AUTH_CONTENT={"openai":{"api_key":"s","base_url":"http://s"}}`, "{}", "", "openai gpt-6-luna http://s s"},
		{"store for elsewhere", `GATEWAY_AUTH_CONTENT={"openai":{"api_key":"s","base_url":"http://s"}}`, "agent: {base_url: 'http://p'}", "", "openai gpt-6-luna http://p "},
		{"variable over store", keys + `GATEWAY_AUTH_CONTENT={"openai":{"api_key":"s"}}`, "{}", "", "openai gpt-6-luna  o"},
		{"fallbacks", keys, "agent: {model: m, api_key: k, base_url: 'http://p', fallback_models: [n, anthropic/c, {model: x, base_url: 'http://q'}]}", "",
			"openai m http://p k|openai n http://p k|anthropic c  a|openai x http://q "},
	} {
		t.Run(tt.name, func(t *testing.T) {
			isolate(t)
			setenv(t, tt.env)
			write(t, "gateway.yaml", tt.text)
			var got []string
			for _, m := range mustLoad(t, Options{Model: tt.flag}).Agents[0].Models {
				got = append(got, strings.Join([]string{string(m.Provider), m.Name, m.BaseURL, m.APIKey.Reveal()}, " "))
			}
			equal(t, strings.Join(got, "|"), tt.want)
		})
	}
}

func TestSecretsAreListedAndNeverPrinted(t *testing.T) {
	dir := isolate(t)
	setenv(t, "DOCS=mcp-value ANTHROPIC_API_KEY=unused-key")
	write(t, "../prompt.md", "a prompt is no secret")
	write(t, EnvFileName, "MY_TOKEN=from-env-file")
	cfg := loadText(t, strings.Replace(everything, "trusted: [x]", "env: {A: 'x ${DOCS}', HOME: '${HOME}'}", 1)+"  - {name: b, cron: '@daily', channel: team, chat: c, prompt: '{file:../prompt.md}'}")
	var masker secret.Masker
	masker.Add(cfg.Secrets...)
	shown := fmt.Sprintf("%+v %#v %+v %v", cfg, cfg, *cfg.Channels[0], cfg.Provenance())
	for _, hidden := range []string{"xoxb-token", "xapp-token", "p@ssword", "p%40ssword", "mcp-value", "Bearer literal", "unused-key", "from-env-file"} {
		equal(t, masker.Mask(hidden), secret.Masked)
		equal(t, strings.Contains(shown, hidden), false)
	}
	plain := "a prompt is no secret " + os.Getenv("HOME")
	equal(t, masker.Mask(plain), plain)
	for _, path := range []string{dir, dir + "/" + EnvFileName, filepath.Dir(dir) + "/prompt.md", cfg.Gateway.StateDir, inHome(".praisonai"), "/run/secrets"} {
		equal(t, slices.Contains(cfg.Private, path), true)
	}
}

func TestWritablePathsAreCheckedThroughLinks(t *testing.T) {
	dir := isolate(t)
	must(t, os.Symlink(dir, "../link"))
	write(t, "gateway.yaml", "gateway: {workspace: ../link}")
	refused(t, Options{}, "holds the config")
	mustLoad(t, Options{File: "gateway.yaml", Interactive: true})
}

func TestSwitchesTakeOnlyTheirOwnValues(t *testing.T) {
	for _, tt := range []struct {
		env      string
		opts     Options
		want     Switches
		warnings int
	}{
		{env: "PRAISONAI_ALLOW_LOCAL_TOOLS=TRUE GATEWAY_ALLOW_TEMPLATE_TOOLS=on", want: Switches{AllowLocalTools: true, AllowTemplateTools: true}},
		{env: "PRAISONAI_ALLOW_LOCAL_TOOLS=true GATEWAY_ALLOW_LOCAL_TOOLS=false"},
		{env: "GATEWAY_ALLOW_LOCAL_TOOLS=1 GATEWAY_ALLOW_PLUGIN_DISCOVERY=on ALLOW_LOCAL_CRAWL=True GATEWAY_TOOL_SAFETY=no GATEWAY_RUN_SYNC_TIMEOUT=x", warnings: 5},
		{env: "GATEWAY_ALLOW_PLUGIN_DISCOVERY=yes ALLOW_LOCAL_CRAWL=true", want: Switches{Plugins: true, AllowLocalCrawl: true}},
		{env: "GATEWAY_ALLOW_PLUGIN_DISCOVERY=1 GATEWAY_NO_PLUGINS=1 GATEWAY_TOOL_SAFETY=0", want: Switches{ToolSafety: SafetyOff}},
		{env: "GATEWAY_ALLOW_PLUGIN_DISCOVERY=1 GATEWAY_TOOL_SAFETY=read_only", opts: Options{NoPlugins: true, SkipApproval: true}, want: Switches{ToolSafety: SafetyBlock}},
		{env: "GATEWAY_ALLOW_JOB_WORKFLOWS=true GATEWAY_BROWSER_ALLOW_REMOTE=true", want: Switches{AllowJobWorkflows: true, BrowserAllowRemote: true}},
		{env: "SEARXNG_URL_ALLOWLIST=A.local,b GATEWAY_RUN_SYNC_TIMEOUT=0.5", want: Switches{SearXNGAllowlist: []string{"a.local", "b"}, CallTimeout: time.Second / 2}},
	} {
		t.Run(tt.env, func(t *testing.T) {
			isolate(t)
			setenv(t, tt.env)
			if tt.want.CallTimeout == 0 {
				tt.want.CallTimeout = 300 * time.Second
			}
			cfg, findings := load(tt.opts)
			equal(t, cfg.Switches, tt.want)
			equal(t, len(findings), tt.warnings)
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, channels := range []int{1, 20, 200} {
		b.Run(fmt.Sprint(channels), func(b *testing.B) {
			isolate(b)
			var text strings.Builder
			text.WriteString("permissions: {allow: [uptime, 'df *']}\nchannels:\n")
			for i := range channels {
				fmt.Fprintf(&text, "  c%d:\n    platform: telegram\n    token: token-%[1]d\n    allow_shell: true\n    allowed_users: [1, 2]\n", i)
			}
			write(b, "gateway.yaml", text.String())
			for b.Loop() {
				mustLoad(b, Options{})
			}
		})
	}
}
