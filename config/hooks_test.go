package config

import (
	"strings"
	"testing"
)

const hookSite = "channels: {telegram: {token: t, home_channel: '-5'}}\ncommands: {deploy: {run: x, params: [{name: v}]}}\n"

func TestPraisonAIsHooksLoad(t *testing.T) {
	isolate(t)
	cfg := loadText(t, hookSite+`gateway:
  hook_address: ":8766"
  hooks:
    - {path: /gmail, auth: a-long-token-1, action: agent, metadata: {any: [thing]}, deliver_to: "telegram:12", message: "From {from}"}
    - {path: home, secret: a-long-token-2, deliver_to: telegram}
    - {path: unused, enabled: false}`)
	equal(t, len(cfg.Hooks), 2)
	equal(t, []string{cfg.Hook("gmail").Chat, cfg.Hook("gmail").Message, cfg.Hook("home").Chat}, []string{"12", "From {from}", "-5"})
	equal(t, cfg.Gateway.HookListener.Address(), "0.0.0.0:8766")
}

func TestFaultyHooksNeverListen(t *testing.T) {
	const sound = "auth: a-long-token-1, deliver_to: telegram, "
	for keys, want := range map[string]string{
		"deliver_to: telegram":                        "is off: it needs auth",
		"auth: a-long-token-1":                        "is off: it needs deliver_to",
		"auth: a-long-token-1, deliver_to: telegrm:1": `did you mean "telegram"?`,
		sound + "secret: '${NO_SUCH_VARIABLE}'":       "is off: secret needs $NO_SUCH_VARIABLE",
		sound + "agent: nobody":                       "unknown agent",
		sound + "command: deplo":                      "no named command",
		sound + "command: deploy":                     "do not fit",
		sound + "args: [a]":                           "add command",
		sound + "command: deploy, message: Hello":     "remove one",
	} {
		t.Run(keys, func(t *testing.T) {
			isolate(t)
			write(t, "gateway.yaml", hookSite+"hooks: [{path: a, "+keys+"}]")
			cfg, findings := load(Options{})
			if got := report(findings); !strings.Contains(got, want) || cfg != nil && len(cfg.Hooks) > 0 {
				t.Errorf("got %q, want %q and no hook", got, want)
			}
		})
	}
}
