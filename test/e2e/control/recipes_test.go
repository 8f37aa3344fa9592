package control_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
	"gateway/test/sim/whatsappsim"
)

// These are the set-ups that PraisonAI's users bring, as they write them. Only
// addresses are added, and ids are the stand-ins'.

// cook starts a daemon on a recipe, and returns a view of it from each platform.
func cook(t *testing.T, gateway, channels string) map[string]daemon {
	t.Helper()
	r := rig.New(t, nil)
	r.Env = append(r.Env, "GATEWAY_AUTH_TOKEN="+token, "SLACK_BOT_TOKEN="+slacksim.Token, "SLACK_APP_TOKEN="+slacksim.AppToken,
		"TELEGRAM_BOT_TOKEN="+telegramsim.Token, "DISCORD_BOT_TOKEN="+discordsim.Token)
	views := map[string]daemon{}
	for name, open := range map[string]func() sim.Platform{
		"slack":    func() sim.Platform { return slacksim.New() },
		"telegram": func() sim.Platform { return telegramsim.New() },
		"discord":  func() sim.Platform { return discordsim.New() },
		"whatsapp": func() sim.Platform { return whatsappsim.New() },
	} {
		if heading := name + ":\n"; strings.Contains(channels, heading) {
			view := *r
			view.Chat = open()
			t.Cleanup(view.Chat.Close)
			views[name] = daemon{&view}
			added := slices.DeleteFunc(view.Chat.Settings(), func(line string) bool {
				return strings.HasPrefix(line, "platform") || name != "whatsapp" && strings.Contains(line, "token")
			})
			channels = strings.Replace(channels, heading, heading+rig.Indent(strings.Join(added, "\n"), 1), 1)
			channels = strings.ReplaceAll(channels, strings.ToUpper(name)+"_OWNER", view.Chat.User(owner))
		}
	}
	r.Configure(rig.Config{Gateway: gateway, Others: channels})
	daemon{r}.cli(0, "lint", "is valid")
	r.Start()
	for name, view := range views {
		view.Daemon = r.Daemon
		r.AwaitLog("channel is connected", `"channel":"`+name+`"`)
	}
	return views
}

// pair takes someone from their first message to being in.
func (d daemon) pair(user int, flags string) {
	d.T.Helper()
	mark := d.Tell(user, "hello")
	_, line, _ := strings.Cut(d.Await(mark, "gateway pair approve").Text, "gateway ")
	d.cli(0, line[:len("pair approve 12345678")]+" "+flags, "is paired")
	d.Await(mark, "You are in")
}

const slackTokens = `
slack:
  token: "${SLACK_BOT_TOKEN}"
  app_token: "${SLACK_APP_TOKEN}"
  allow_shell: true
`

const whatsappQueue = `
whatsapp:
  allow_shell: true
  auto_approve_shell: false
  approval_mode: gateway
`

// wantOperatorAloneUnasked makes the first person who writes the operator, with no edit to the file.
func wantOperatorAloneUnasked(d daemon) {
	d.T.Helper()
	mark := d.Chat.Mark()
	d.cli(0, "pair approve "+d.claim(owner, "echo first >> slack")+" --owner", d.Chat.User(owner), "as its owner", "Approved", "echo first >> slack")
	d.Await(mark, "result:")
	d.Await(d.Tell(owner, "run echo ran >> slack"), "result:")
	d.AwaitCard(d.Tell(mate, "run echo mate >> slack"), "echo mate")
	d.wantFile("slack", "first\nran\n")
}

func wantQueued(d daemon) {
	d.T.Helper()
	d.pair(owner, "--owner")
	mark := d.Tell(owner, "run echo ran >> whatsapp")
	id := rig.RequestID(d.Await(mark, "Waiting", "gateway approvals approve").Text)
	d.wantFile("whatsapp", "")
	d.call("POST /api/approval/resolve", fmt.Sprintf(`{"request_id":%q,"approved":true}`, id)).want(200)
	d.Await(mark, "result:")
	d.wantFile("whatsapp", "ran\n")
}

func TestRecipeSlackAutoApproval(t *testing.T) {
	t.Parallel()
	wantOperatorAloneUnasked(cook(t, `bind_host: "127.0.0.1"`, slackTokens+"  auto_approve_shell: true")["slack"])
}

func TestRecipeSlackOwnerApproves(t *testing.T) {
	t.Parallel()
	d := cook(t, "", slackTokens+`  auto_approve_shell: false
  approval_channel: "SLACK_OWNER"
  approval_users: "SLACK_OWNER"
`)["slack"]
	mark := d.Tell(mate, "run echo ran >> log")
	card := d.AwaitCard(mark, "echo ran")
	if want := d.Chat.DM(d.Chat.User(owner)); card.Chat != want {
		t.Errorf("the card is in %s, want %s", card.Chat, want)
	}
	d.Await(d.Tell(mate, "!approve "+rig.RequestID(card.Text)), "decided on its card")
	d.Press(card, owner, "Approve")
	d.Await(mark, "result:")
	mark = d.Tell(owner, "run echo own >> log")
	d.Press(d.AwaitCard(mark, "echo own"), owner, "Deny")
	d.Await(mark, "That command needs approval and was denied.")
	d.wantFile("log", "ran\n")
}

func TestRecipeWhatsAppQueue(t *testing.T) {
	t.Parallel()
	wantQueued(cook(t, "", whatsappQueue)["whatsapp"])
}

func TestRecipeEachChannelItsOwnPolicy(t *testing.T) {
	t.Parallel()
	h := newHook(t, says(`{"approved":true}`))
	on := cook(t, `bind_host: "127.0.0.1"`, slackTokens+`  auto_approve_shell: true
telegram:
  token: "${TELEGRAM_BOT_TOKEN}"
  allow_shell: true
  auto_approve_shell: false
  approval_channel: "TELEGRAM_OWNER"`+whatsappQueue+`discord:
  token: "${DISCORD_BOT_TOKEN}"
  allow_shell: true
  auto_approve_shell: false
  approval_mode: webhook
  approval_webhook_url: "`+h.url+`"
`)
	wantOperatorAloneUnasked(on["slack"])
	wantQueued(on["whatsapp"])

	d := on["telegram"]
	mark := d.Tell(owner, "run echo ran >> telegram")
	d.Press(d.AwaitCard(mark, "echo ran"), owner, "Approve")
	d.Await(mark, "result:")
	d.wantFile("telegram", "ran\n")

	d = on["discord"]
	d.pair(mate, "")
	d.Await(d.Tell(mate, "run echo ran >> discord"), "result:")
	wantAll(t, "the webhook's first call", h.next(d).body, `"channel":"discord"`)
	d.wantFile("discord", "ran\n")
}

func TestRecipeHTTPDashboard(t *testing.T) {
	t.Parallel()
	port, err := rig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	d := cook(t, "", fmt.Sprint(`
telegram:
  token: "${TELEGRAM_BOT_TOKEN}"
  allow_shell: true
  auto_approve_shell: false
  approval_mode: http
  approval_http_host: "127.0.0.1"
  approval_http_port: `, port))["telegram"]
	d.pair(mate, "")
	mark, id := d.Chat.Mark(), d.ask("echo ran >> log")
	d.send(port, "GET /approve/"+id, "", bearer(token)...).want(200, "echo ran &gt;&gt; log")
	d.send(port, "POST /approve/"+id+"/decide", `{"decision":"approve"}`, bearer(token)...).want(200)
	d.Await(mark, "Exit code 0")
	d.wantFile("log", "ran\n")
}
