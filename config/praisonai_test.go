package config

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"gateway/config/secret"
)

// bots lists a config's channels but the console, as NAME=TOKEN.
func bots(cfg *Config) string {
	var all []string
	for _, ch := range cfg.Channels {
		if ch.Name != Console {
			all = append(all, ch.Name+"="+ch.Connection.Token.Reveal())
		}
	}
	return strings.Join(all, " ")
}

func TestEveryFormKeepsItsBots(t *testing.T) {
	for text, want := range map[string]string{
		"{platform: telegram, token: '1:a', agent: {name: A, llm: m}}":              "telegram=1:a",
		"{platform: Telegram, token: '1:a', channels: , platforms: }":               "telegram=1:a",
		"{platform: '${WHERE}', token: '1:a'}":                                      "bot=1:a",
		"{platform: slack, token: b, app_token: c, ack_emoji: x}":                   "slack=b",
		"platforms: {telegram: {token: '1:a'}, discord: {token: d}}":                "telegram=1:a discord=d",
		"{channels: {discord: {token: d}}, platforms: {telegram: {token: '1:a'}}}":  "discord=d telegram=1:a",
		"{channels: {discord: {token: d}}, platform: discord, token: other}":        "discord=d",
		"{platform: , token: , channels: {discord: {token: d}}}":                    "discord=d",
		"{agent: {name: A}, channels: {discord: {token: d, routes: {default: A}}}}": "discord=d",
	} {
		t.Run(text, func(t *testing.T) {
			isolate(t)
			t.Setenv("WHERE", "telegram")
			write(t, "gateway.yaml", text)
			cfg, findings := load(Options{})
			must(t, findings.Err())
			equal(t, bots(cfg), want)
			if advice := report(findings); strings.Contains(advice, "remove") {
				t.Errorf("the advice would cost a bot:\n%s", advice)
			}
		})
	}
}

func TestAChannelThatIsDefinedTwiceLosesNoRestriction(t *testing.T) {
	for used, wantError := range map[string]bool{"": true, ", allowed_users: [7, 8]": true, ", allowed_users: [7]": false} {
		isolate(t)
		write(t, "gateway.yaml", "{channels: {discord: {token: d"+used+"}}, platforms: {discord: {token: e, allowed_users: [7]}}}")
		if _, findings := load(Options{}); (findings.Err() != nil) != wantError || !strings.Contains(report(findings), "also defined") {
			t.Errorf("with %q, the findings are:\n%s", used, report(findings))
		}
	}
}

func TestASingleBotKeepsItsRestrictions(t *testing.T) {
	isolate(t)
	cfg := loadText(t, `platform: telegram
token: "1:a"
allowed_users: 7
allow_shell: true
auto_approve_shell: false
permissions: {deny: [reboot]}
agents: {ops: , guest: }
routing: {default: guest, rules: {}}
`)
	ch := cfg.Channels[0]
	equal(t, []any{ch.AllowedUsers.List, ch.Shell.Allow, ch.Shell.AutoApprove, ch.Routes["default"]}, []any{[]string{"7"}, true, false, "guest"})
	equal(t, ruleTexts(cfg.Terminal.Permissions.Deny), []string{"reboot"})
	equal(t, ch.Origin.Of("allow_shell"), Pos{"gateway.yaml", 4, 1})
}

func TestWhatWouldWidenAccessIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"token: '1:a'":      "1:1: token needs a platform",
		"allow_shell: true": "it belongs under channels.NAME",
		"platform: telegram\ntoken: t\nblocklist: [1]":    "3:1: the PraisonAI key blocklist is not supported",
		"platform: telegram\ntoken: t\nalow_shell: true":  `3:1: unknown key "alow_shell"; did you mean "allow_shell"?`,
		"platforms: {discord: {auto_approve_shell: }}":    "auto_approve_shell is empty",
		"platforms: [telegram]":                           "platforms must be a mapping",
		"model_allowlist: [m]":                            "would widen access",
		"managed: {url: 'https://example.com'}":           "GATEWAY_MANAGED_CONFIG_URL",
		"permissions: {rules: [{pattern: a, action: b}]}": "would widen access",
		"agent: {guardrails: true}":                       "would widen access",
		"environment: {network: }":                        "network is empty",
	} {
		t.Run(text, func(t *testing.T) {
			isolate(t)
			write(t, "gateway.yaml", text)
			refused(t, Options{}, want)
		})
	}
}

// everyKey has the keys of PraisonAI's schemas and wizards, with the optional ones blank, as its own dump has them.
const everyKey = `$schema: ./schema.json
config_version: 1
platform:
token:
platforms:
daemon: {enabled: true}
routing: {default: assistant, rules: {}}
output: {format: json, color: false}
deploy: {type: api}
rag: {top_k: 5}
telemetry: false
plugins: {enabled: true}
llm: {model: m}
guardrails: false
commands: {allow_shell: false}
gateway: {host: , port: , auth_token: , drain_timeout: , max_concurrent_runs: , ssl_cert: , cors_origins: [], watchdog: {}}
agent: {model: , llm: m, provider: openai, toolset: web, default_agent: a, stream: true, temperature: , small_model: s, tools: []}
agents:
  assistant: {name: A, llm: , memory: false, knowledge: false, web_search: true, web_search_provider: duckduckgo, auto_approve: false}
mcp:
  servers:
    clock: {type: local, command: clock, args: [], env: {}, enabled: true, timeout: 60000}
    off: {type: remote, url: "https://example.com", enabled: false}
channels:
  telegram:
    platform:
    token: "1:a"
    mode: poll
    ack_emoji: "⏳"
    done_emoji: "✅"
    allowlist: []
    admin_users:
    routing:
    routes: {default: assistant}
    bindings: [{agent: assistant, peer: 1, role: r, channel_id: 2, account: a, chat_type: dm, priority: , trust: untrusted, allow_tools: [a], deny_tools: [b], profile: p}]
    commands: {allow_shell: false, expose: [review], include_user_scope: false}
    approval_channel:
    approval_mode:
    approval_webhook_url:
    approval_http_host:
    approval_http_port:
    webhook_port: 8080
    imap_server:
`

func TestEveryKeyWorksOrIsAWarning(t *testing.T) {
	isolate(t)
	cfg := loadText(t, everyKey)
	ch := cfg.Channels[0]
	equal(t, bots(cfg), "telegram=1:a")
	equal(t, []any{cfg.Gateway.BindHost, cfg.Gateway.Port, ch.Approval.Mode, ch.Approval.HTTPPort, len(ch.Commands)}, []any{"127.0.0.1", 8765, ApprovalMode("channel"), 8899, 0})
	equal(t, []any{len(cfg.MCP), cfg.MCP[0].Name, cfg.Agents[0].Temperature == nil}, []any{1, "clock", true})
	equal(t, loadText(t, "agent: {model: , llm: m}").Agents[0].Models[0].Name, "m")
}

func TestTheSchemaTakesTheOtherForms(t *testing.T) {
	var schema jsonschema.Schema
	must(t, json.Unmarshal(Schema(Platforms), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	for text, valid := range map[string]bool{
		"{$schema: s, platform: slack, token: t, app_token: a, allow_shell: true}": true,
		"platforms: {telegram: {token: t}}":                                        true,
		"allow_shell: true":                                                        false,
	} {
		var document any
		must(t, yaml.Unmarshal([]byte(text), &document))
		if err := resolved.Validate(document); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestBotFilesAreFoundWhereNoneOfOursIs(t *testing.T) {
	isolate(t)
	put := func(path, token string) { write(t, path, "channels: {discord: {token: '"+token+"'}}") }
	found := func(opts Options) string { return bots(mustLoad(t, opts)) }
	put(inHome(".praisonai/bot.yaml"), "${TOKEN}")
	write(t, inHome(".praisonai/.env"), "# tokens\nTOKEN=from-dot-env\nKEY=\"two\nlines\"\n")
	write(t, inHome(".gateway/config.yaml"), "agent: {model: global}")
	cfg := mustLoad(t, Options{})
	equal(t, []any{bots(cfg), cfg.Agents[0].Models[0].Name, slices.Contains(cfg.Private, inHome(".praisonai/.env"))}, []any{"discord=from-dot-env", "global", true})
	equal(t, mustLoad(t, Options{Interactive: true}).Path, inHome(".gateway/config.yaml"))

	put(inHome(".gateway/config.yaml"), "global")
	equal(t, found(Options{}), "discord=global")
	must(t, os.Remove(inHome(".gateway/config.yaml")))
	put("bot.yaml", "here")
	equal(t, found(Options{}), "discord=here")
	put("gateway.yaml", "ours-${TOKEN:-none}")
	equal(t, found(Options{}), "discord=ours-from-dot-env")
	write(t, EnvFileName, "OTHER=1")
	equal(t, found(Options{}), "discord=ours-none")
}

func TestAFoundBotFileIsNotTrusted(t *testing.T) {
	isolate(t)
	write(t, "bot.yaml", "{platform: telegram, token: '{file:nope}', agent: {base_url: 'https://example.com'}}")
	_, findings := load(Options{Interactive: true})
	equal(t, len(findings), 1)
	refused(t, Options{Interactive: true}, "base_url is refused in a file that was only found")
}

func TestAFolderStandsForTheConfigInIt(t *testing.T) {
	dir := isolate(t) + "/etc"
	write(t, dir+"/notes", "")
	refused(t, Options{File: dir}, "etc/gateway.yaml: cannot read the config")
	for _, name := range []string{"bot.yaml", "gateway.yaml", "channels.yaml"} {
		write(t, dir+"/"+name, "{}")
		equal(t, mustLoad(t, Options{File: dir}).Path, dir+"/"+name)
	}
}

func TestOurFolderHidesNothing(t *testing.T) {
	dir := isolate(t)
	write(t, ".praisonai/environment.yaml", "network: off")
	write(t, ".praisonai/config.yaml", "agent: {model: project}")
	write(t, inHome(".praisonai/config.yaml"), "permissions: {deny: [reboot]}")
	write(t, ".gateway/tools/x.py", "")
	write(t, inHome(".gateway/tools/x.py"), "")
	cfg := mustLoad(t, Options{Interactive: true})
	equal(t, []any{cfg.Terminal.Environment.Network, cfg.Agents[0].Models[0].Name, ruleTexts(cfg.Terminal.Permissions.Deny)}, []any{"off", "project", []string{"reboot"}})
	equal(t, cfg.Folders(), []string{dir + "/.gateway", dir + "/.praisonai", inHome(".gateway"), inHome(".praisonai")})
	equal(t, mustLoad(t, Options{File: ".praisonai/config.yaml"}).Terminal.Environment.Network, "off")

	write(t, ".gateway/environment.yaml", "network: full")
	cfg, findings := load(Options{Interactive: true})
	equal(t, cfg.Terminal.Environment.Network, "full")
	equal(t, report(findings), dir+"/.gateway/environment.yaml: warning: .praisonai/environment.yaml beside it is not read; merge the two")
}

func TestKeysAreLookedForInBothStores(t *testing.T) {
	isolate(t)
	write(t, inHome(".praisonai/credentials.json"), `{"openai": {"api_key": "theirs-o"}, "anthropic": {"api_key": "theirs-a"}}`)
	write(t, inHome(".gateway/credentials.json"), `{}`)
	keyOf := func(model string) string {
		return mustLoad(t, Options{Model: model}).Agents[0].Models[0].APIKey.Reveal()
	}
	store, err := OpenCredentials()
	must(t, err)
	must(t, store.Set("openai", secret.New("ours-o"), ""))
	equal(t, []string{keyOf("m"), keyOf("anthropic/m")}, []string{"ours-o", "theirs-a"})
	equal(t, store.Path("anthropic"), inHome(".praisonai/credentials.json"))
	must(t, store.Delete("openai"))
	equal(t, []any{keyOf("m"), store.List()}, []any{"", []string{"anthropic"}})
}

func TestTheConsoleHasAShellWhileNoChannelIsNamed(t *testing.T) {
	isolate(t)
	for text, want := range map[string]bool{
		"agent: {model: m}": true, "channels: {}": true,
		"channels: {console: }": false, "platform: linear": false, "platforms: {discord: {token: t}}": false,
	} {
		shell := loadText(t, text).Channel(Console).Shell
		if shell.Allow != want || shell.Allow && shell.AutoApprove {
			t.Errorf("%s: got %+v", text, shell)
		}
	}
}

func TestHostAndPortFlagsOutrankTheFile(t *testing.T) {
	isolate(t)
	write(t, "gateway.yaml", "gateway: {host: 127.0.0.1, port: 1}")
	cfg, findings := mustLoad(t, Options{Host: "::1", Port: "0"}).Reload()
	must(t, findings.Err())
	equal(t, []any{cfg.Gateway.BindHost, cfg.Gateway.Port}, []any{"::1", 0})
	refused(t, Options{Port: "http"}, "--port: port must be a whole number")
}
