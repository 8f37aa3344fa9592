package config

import (
	"fmt"
	"strings"
	"testing"
)

// bot starts a channel whose keys follow on the same line.
const bot = "channels: {telegram: {token: t, "

func TestMistakesAreErrorsWithPlaceAndRemedy(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"channels:\n  slack:\n    alow_from: x", `gateway.yaml:3:5: unknown key "alow_from"; did you mean "allowed_users"?`},
		{"channels:\n  slack:\n    approval_mode: chanel", `gateway.yaml:3:20: approval_mode cannot be "chanel"; did you mean "channel"?`},
		{"channels: {slak: {}}", `did you mean "slack"?`},
		{"allow_shell: true", "it belongs under channels.NAME"},
		{"", "the file is empty"},
		{"# only a comment", "the file is empty"},
		{"- a", "must be a mapping, got a list"},
		{"gateway: {}\n---\ngateway: {}", "gateway.yaml:2:1: a second YAML document"},
		{"gateway: {}\ngateway: {}", `2:1: "gateway" is already set on line 1`},
		{"gateway:\n\tport: 1", "gateway.yaml:2:1: invalid YAML"},
		{"permissions: {allow: [${A}]}", "quote ${...}"},
		{"agent: {name: caf\xe9}", "not UTF-8"},
		{"```yaml\ngateway: {}\n```", "Markdown fence"},
		{"gateway:\n  port:\u00a01\n  host: a", "gateway.yaml:2:1: invalid YAML: a no-break space"},
		{"permissions: {deny: [rm\u00a0-rf]}", "holds a no-break space"},
		{"permissions: {deny: [“rm -rf”]}", "a curly quote"},
		{"sandbox: {hide: [“/srv/keys”]}", "gateway.yaml:1:18: hide has a curly quote"},
		{"channels: {slack: {token: ‘xoxb-1’}}", "token has a curly quote"},
		{"channels: {slack: {owner_user_id: “U1”}}", "owner_user_id has a curly quote"},
		{"agent: {name: !x y}", "YAML tag"},
		{"x-a: &a [*a]", "aliases expand too far"},
		{strings.Repeat("#", MaxFileSize+1), "larger than 1 MiB"},
		{"gateway: {port: 1.5}", `port must be a whole number from 0 to 65535, not "1.5"`},
		{"gateway: {port: [1]}", "port must be a single value, got a list"},
		{"gateway: {host: 'a:80'}", "no scheme or port"},
		{"gateway: {host: 127.0.0.1, bind_host: 0.0.0.0}", "different addresses"},
		{"gateway: {bind_host: ''}", "bind_host cannot be empty"},
		{"gateway: {auth_token: '${NOPE}'}", "auth_token cannot be empty"},
		{"gateway: {database_url: '${NOPE}'}", "database_url needs $NOPE"},
		{"gateway: {database_url: 'mysql://h'}", "must be like postgres://"},
		{"gateway: {retention: 0}", "a time above zero"},
		{"gateway: {ssl_cert: a.pem}", "would widen access"},
		{"gateway: {workspace: .}", "holds the config"},
		{"gateway: {workspace: ~bob/x}", "cannot tell which home"},
		{"gateway: {workspace: ws, state_dir: ws/state}", "holds the state"},
		{"sandbox: {write: [.gateway/tools]}", "holds the tools"},
		{"sandbox: {write: ['${NOPE}/']}", "would mean something else without $NOPE"},
		{"sandbox: {hide: ['']}", "an entry of hide cannot be empty"},
		{"sandbox: {env: [A=b]}", "bare name"},
		{"sandbox: of", "must be off, or a mapping"},
		{"permissions: {deny: [a, null]}", "an entry of deny cannot be empty"},
		{"permissions: {deny: ''}", "an entry of deny cannot be empty"},
		{"permissions: {allow: ['${NOPE} *']}", "would mean something else"},
		{"permissions: {allow: ['a | b']}", "holds an operator"},
		{"permissions: {allow: ['a > b']}", "holds an operator"},
		{"permissions: {allow: ['a #b']}", "a comment"},
		{"permissions: {allow: ['a $(b)']}", "holds an expansion"},
		{"permissions: {allow: ['A=1 b']}", "starts with an assignment"},
		{`permissions: {allow: ["a\nb"]}`, "spans lines"},
		{"permissions: {allow: [" + strings.Repeat("a,", 1001) + "]}", "has 1001 entries"},
		{"commands: {stop: {run: x}}", "built-in chat command"},
		{"commands: {Deploy: {run: x}}", "lower-case"},
		{"commands: {a-b: {run: x}, a_b: {run: x}}", "differ only in dashes"},
		{"commands: {a: {ask: no}}", "a needs the key run"},
		{bot + "auto_approve_shell: '${NOPE}'}}", "auto_approve_shell is empty"},
		{bot + "group_policy: }}", "group_policy is empty"},
		{bot + "approval_quorum: 0}}", "from 1 to 100"},
		{bot + "blocklist: [1]}}", "would widen access"},
		{bot + "routing: {dm: defalt}}}", `unknown agent "defalt"; define it under agents, or did you mean "default"?`},
		{bot + "bindings: [{agent: default, peer: '${NOPE}'}]}}", "peer cannot be empty"},
		{bot + "approval_webhook_url: 'http://example.com'}}", "must start with https://"},
		{bot + "api_url: example.com}}", "must be a URL"},
		{"channels: {telegram: {token: '${A'}}", "no closing }"},
		{"channels: {telegram: {token: {source: exec, id: x}}}", `source cannot be "exec"`},
		{"channels: {telegram: {token: '{file:nope}'}}", "no such file"},
		{"channels: {email: {imap_server: mail.example.com}}", "needs authserv_id"},
		{"channels: {web: {platform: console}}", "built-in console"},
		{"channels: {../x: {platform: slack}}", "a channel's name"},
		{"agent: {model: ollama/}", "must be one model"},
		{"agent: {tool_schemas: {a: [b]}}", "the schema for a"},
		{"mcp: {a: {command: x, url: 'https://example.com'}}", "exactly one of command and url"},
		{"mcp: {a: {command: 'x | y'}}", "no shell runs it"},
		{"schedules: [{name: a, cron: '* *', channel: console, chat: c, prompt: p}]", "five fields"},
		{"schedules: [{name: a, cron: 'TZ=x', channel: console, chat: c, prompt: p}]", "use the key timezone"},
		{"schedules: [{name: a, cron: '0 0 30 2 *', channel: console, chat: c, prompt: p}]", "never comes"},
		{"schedules: [{name: a, cron: '@daily', timezone: Mars, channel: console, chat: c, prompt: p}]", "a time zone"},
		{"schedules: [{name: a, cron: '@daily', channel: consol, prompt: p}]", `did you mean "console"?`},
		{"schedules: [{name: a, cron: '@daily', channel: console, chat: c}]", "exactly one of prompt and command"},
		{"environment: {mount_paths: ['.:/src']}", "holds the config"},
		{"environment: {mount_paths: ['a:b']}", "SOURCE:/target"},
		{"environment: {packages: [a]}", "packages must be a mapping, got a list; write its keys under it, such as `pip:`"},
		{"environment: {env: [A=b]}", "write `NAME: value` lines"},
		{"environment: {setup: [echo a: b]}", `quote a value that holds ": "`},
		{"environment: {packages: {pip: 'requests>=2,<3'}}", `"<3" is half a requirement`},
		{"environment: {packages: {apt: git curl}}", "more than one package"},
		{"environment: {resources: {cpu: 0}}", "above zero"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			isolate(t)
			write(t, "gateway.yaml", tt.text)
			refused(t, Options{}, tt.want)
		})
	}
}

func TestDoubtsAreWarnings(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"agent: {instructions: '${NOPE}'}", "gateway.yaml:1:23: warning: $NOPE is not set"},
		{"agent: {memory: true}", "the PraisonAI key memory has no effect"},
		{"agent: {model: a, llm: b}", "model wins"},
		{"agent: {model: claude-x}", "would be asked of OpenAI"},
		{"channels: {signal: {phone: 1}}", "signal is left out"},
		{"channels: {whatsapp: {allow_shell: true}}", "channel whatsapp is disabled: token is missing"},
		{"channels:\n  slack:\n    approval_channel: #ops", "# starts a comment"},
		{"channels: {a: {platform: discord, token: t}, b: {platform: discord, token: t}}", "the same bot"},
		{bot + "app_token: x}}", "app_token is for slack"},
		{bot + "blocklist: []}}", "has no effect"},
		{bot + "allowed_users: '@bob'}}", "matches nobody"},
		{bot + "allowed_users: 'role:1'}}", "role: is for Discord"},
		{bot + "approval_users: []}}", "nobody can approve"},
		{bot + "approval_webhook_secret: ''}}", "disabled: approval_webhook_secret is empty"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			isolate(t)
			write(t, "gateway.yaml", tt.text)
			if cfg, findings := load(Options{}); cfg == nil || !strings.Contains(report(findings.Warnings()), tt.want) {
				t.Errorf("got:\n%s", report(findings))
			}
		})
	}
}

func TestAllFindingsComeOnceAndInOrder(t *testing.T) {
	isolate(t)
	write(t, "gateway.yaml", "sandbox: {network: maybe}\ngateway: {prot: 1}\n"+bot+"sandbox: {escalate: no}, routes: {dm: x}}}")
	_, findings := load(Options{})
	var lines []int
	for _, f := range findings {
		lines = append(lines, f.Pos.Line)
	}
	equal(t, lines, []int{1, 2, 3})
}

func TestFindingsNeverQuoteASecret(t *testing.T) {
	const secret = "hunter2hunter2"
	for _, text := range []string{
		"gateway: {port: '${X}'}",
		"gateway: {port: '{file:s}'}",
		"gateway: {auth_token: *" + secret + "}",
		"gateway: {auth_token: " + secret + ", port: " + secret + "}",
		"gateway: {database_url: 'postgres://u:" + secret + "%zz@h'}",
		"agent: {base_url: 'ftp://u:" + secret + "@h'}",
		"permissions: {allow: ['${X} | a']}",
		"sandbox: {env: [A=" + secret + "]}",
	} {
		isolate(t)
		t.Setenv("X", secret)
		write(t, "s", secret)
		write(t, "gateway.yaml", text)
		if cfg, findings := load(Options{}); cfg != nil || strings.Contains(report(findings), secret) {
			t.Errorf("%s gave:\n%s", text, report(findings))
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	isolate(t)
	text := "x-0: &a0 [x]\n"
	for i := range 30 {
		text += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	write(t, "gateway.yaml", text)
	refused(t, Options{}, "aliases expand too far")

	write(t, "big", strings.Repeat("x", MaxFileSize))
	write(t, "gateway.yaml", "agent: {instructions: '"+strings.Repeat("{file:big}", 10_000)+"'}")
	refused(t, Options{}, "more than 16 MiB")
}

func TestInheritanceIsBounded(t *testing.T) {
	isolate(t)
	var heirs string
	for i := range 100 {
		heirs += fmt.Sprintf("  x%d: {}\n", i)
	}
	names := strings.Repeat("a,", 10_000)
	write(t, "gateway.yaml", "agent: {tools: '"+names+"'}\nagents:\n"+heirs)
	refused(t, Options{}, "gateway.yaml:3:3: 100 agents each inherit too much")
	write(t, "gateway.yaml", "sandbox: {env: '"+names+"'}\nchannels:\n"+heirs)
	refused(t, Options{}, "gateway.yaml:3:3: 100 channels each inherit too much")
}

func TestValuesServeOtherLoaders(t *testing.T) {
	var findings Findings
	v := ParseYAML("job.yaml", []byte("name: 007\nstpes: []\nretries: many\nenv: {A: '${B}'}"), &findings).Only("name", "steps", "retries", "env", "timeout")
	equal(t, v.Get("name").Text(), "007")
	equal(t, v.Get("timeout").Or("300").Duration().String(), "5m0s")
	equal(t, v.Get("env").Get("A").Text(), "${B}")
	equal(t, v.Get("retries").Int(0, 9), 0)
	equal(t, report(findings), `job.yaml:2:1: unknown key "stpes"; did you mean "steps"?`+"\n"+`job.yaml:3:10: retries must be a whole number from 0 to 9, not "many"`)
}
