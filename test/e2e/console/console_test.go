package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/telegramsim"
)

const (
	token = "a-token-for-the-console"
	team  = "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\"]\nallow_shell: true\nauto_approve_shell: false\n"
	// hostile would run, or load something, if a page took it for markup.
	hostile = `<script>window.hit=1</script><img src=x onerror="window.hit=1">`
	approve = ".waiting button[value=approve]"
)

func start(t *testing.T, c rig.Config) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Configure(c)
	r.Start()
	return r
}

// ask has the teammate run a command, and returns its request's id.
func ask(r *rig.Rig, command string) string {
	r.T.Helper()
	return rig.RequestID(r.Await(r.Tell(1, "/run "+command), "Waiting", "apr-").Text)
}

func (b tab) wantNoMarkup() {
	b.T.Helper()
	if got := b.eval(`window.hit ?? document.querySelectorAll("main script, main img").length`); got != "0" {
		b.T.Errorf("someone's text became markup on %s", b.eval("location.pathname"))
	}
}

func TestFirstRunNeedsNoConfigKeyOrAccount(t *testing.T) {
	t.Parallel()
	r := rig.New(t, nil)
	r.Env = slices.DeleteFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "OPENAI_") })
	// The managed layer moves the port, and the user still has no config of their own.
	managed := t.TempDir()
	r.Must(os.WriteFile(filepath.Join(managed, "port.yaml"), fmt.Appendf(nil, "gateway: {port: %d}", r.Port), 0o600))
	r.Env = append(r.Env, "GATEWAY_MANAGED_CONFIG_DIR="+managed)
	r.Start()
	r.AwaitLog("listening", fmt.Sprint("http://127.0.0.1:", r.Port))
	b := logIn(r)
	b.see("#welcome", "/run uname -a")
	b.look("welcome")

	b.press("/run uname -a\r")
	b.see(".waiting .command", "uname -a")
	b.see(".waiting", "sandboxed")
	b.click(approve)
	b.see(".message pre", "Linux")
	b.see(".folded .status", "Approved by operator")
	b.until(`!document.querySelector(".card button")`)
	b.look("chat")

	b.say("what is the time?")
	b.see(".message", "OPENAI_API_KEY")

	b.say("/run echo after a restart")
	b.see(".waiting .command", "after a restart")
	r.Daemon.Kill()
	b.see("#offline", "does not answer")
	r.Start()
	b.until(`document.querySelector("#offline").hidden`)
	b.visit("/chat")
	b.see(".message pre", "Linux")
	b.click(approve)
	b.see(".text pre", "after a restart")
}

func TestChatTakesPlainLanguageAndShowsAllOfItAsText(t *testing.T) {
	r := start(t, rig.Config{Others: "console: {allow_shell: true, auto_approve_shell: false}"})
	b := logIn(r)
	b.visit("/chat")
	b.say("my key is " + rig.ModelKey)
	b.see(".mine", "my key is")
	b.say("run echo '" + hostile + "'")
	b.see(".mine", hostile)
	b.see(".waiting .command", hostile)
	b.click(approve)
	b.see(".message:not(.mine) .text", "result:")
	b.say("/run seq 20000")
	b.see(".waiting .command", "seq 20000")
	b.click(approve)
	b.see("a[download]", "Save")
	b.eval(`fetch(document.querySelector("a[download]").href).then(r => r.text()).then(text => window.saved = text)`)
	b.until(`window.saved?.split("\n").length === 20001`)
	b.wantNoMarkup()
	if strings.Contains(b.eval("document.body.innerText"), rig.ModelKey) {
		t.Error("a secret that was typed is in the history")
	}
}

func TestLoginByTokenByLinkOnceAndOut(t *testing.T) {
	r := start(t, rig.Config{Gateway: "auth_token: " + token})
	b := openTab(r)
	b.visit("/channels")
	b.see("h1", "Log in")
	b.press("a wrong one\r")
	b.see("[role=alert]", "token is wrong")
	b.look("login")
	b.press(token + "\r")
	b.see("h1", "Channels")
	if got := b.eval("document.cookie + location.hash"); got != "" {
		t.Errorf("the page can read %q, want neither the cookie nor a key in its address", got)
	}

	link := loginLink(r)
	for _, want := range []string{"Approvals", "Log in"} {
		b.click("#logout button")
		b.see("h1", "Log in")
		b.visit(link)
		b.see("h1", want)
	}
	b.see("[role=alert]", "has been used")
	if _, code, _ := strings.Cut(link, "code="); strings.Contains(r.Daemon.Log(), code) {
		t.Error("a login link is in the log")
	}
}

func TestApprovalsAppearLiveAndAreDecidedByMouseAndKeyboard(t *testing.T) {
	r := start(t, rig.Config{Channel: team + "approval_mode: gateway"})
	b := logIn(r)
	b.see("#pending", "Nothing is waiting")

	mark := r.Chat.Mark()
	first := ask(r, "echo ran >> log; echo '"+hostile+"'; exit 3")
	b.see("#"+first+" .command", hostile)
	b.see("#"+first, r.Chat.User(1))
	b.until(`/^[45]:\d\d left$/.test(document.querySelector("[role=timer]").innerText)`)
	b.click("#" + first + " button[value=approve]")
	r.Await(mark, "Exit code 3")
	b.see("#history summary .pill", "exit 3") // the result, since a row that is redrawn during a click misses it
	b.click("#history summary")
	b.see("#history .output", hostile)
	b.wantNoMarkup()

	second := ask(r, "echo denied >> log")
	b.click("#" + second + " input")
	b.press("not ")
	r.Tell(0, "/run echo meanwhile")
	b.see("#pending", "echo meanwhile")
	b.press("today\r")
	r.Await(mark, "was denied", "not today")
	b.see("#history summary .pill", "denied")
	b.see("#history .output", hostile)
	if got := r.File("log"); got != "ran\n" {
		t.Errorf("the log holds %q, want one run of the approved command alone", got)
	}

	b.visit("/audit")
	b.click("input[name=q]")
	b.press(first + "\r")
	b.until(`location.search && document.querySelectorAll("#entries details").length === 1`)
	b.see("#entries summary .pill", "exit 3")
	b.click("#entries summary")
	b.until(`document.querySelectorAll("#entries .steps li").length === 4`)
	b.see("#entries dd", hostile)
	b.see("#entries dd", "the operator")
	b.click("#verify")
	b.see("#toast", "The chain holds")
	b.wantNoMarkup()
}

func TestApprovalPagesOfTheHTTPModeLeadThroughLoginToTheRequest(t *testing.T) {
	port, err := rig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	r := start(t, rig.Config{Gateway: "auth_token: " + token, Channel: fmt.Sprint(team, "approval_mode: http\napproval_http_port: ", port)})
	b := openTab(r)
	b.visit(fmt.Sprintf("http://127.0.0.1:%d/approve/%s", port, ask(r, "echo by the page")))
	b.press(token + "\r")
	b.see(".command", "echo by the page")
	b.click(approve)
	b.see(".output", "by the page")
	if got := b.eval(`document.querySelector("nav").innerText.trim()`); got != "Approvals" {
		t.Errorf("the navigation reads %q, want only the approvals", got)
	}
}

func TestChannelsPageFollowsStateAndReloads(t *testing.T) {
	r := start(t, rig.Config{Channel: team})
	b := logIn(r)
	b.visit("/channels")
	for _, fact := range []string{"connected", r.Chat.User(1), "loopback only", "with a card to " + r.Chat.User(0)} {
		b.see("#channel-chat", fact)
	}
	b.click("#channel-chat [action$=pause] button")
	b.see("#channel-chat .pill", "paused")
	r.Chat.Revoke()
	b.click("#channel-chat [action$=resume] button")
	b.see("#channel-chat .notice", "Last error")
	r.Configure(rig.Config{Channel: team + "alow_shell: true"})
	b.see("#reload-failed", "alow_shell")
	b.look("channels")
}

func TestBusyPagesFitEveryScreen(t *testing.T) {
	r := start(t, rig.Config{Channel: team})
	r.Must(os.WriteFile(filepath.Join(r.Workdir, "app.log"), []byte("ERROR upstream timed out\n"), 0o600))
	for _, past := range [][2]string{{"df -h /", "Approve"}, {"rm -rf releases/", "Deny"}, {"grep -c ERROR app.log", "Approve"}} {
		mark := r.Tell(1, "/run "+past[0])
		r.Press(r.AwaitCard(mark, past[0]), 0, past[1])
	}
	ask(r, "git pull --ff-only && make test")
	b := logIn(r)
	b.see("#pending", "make test")
	b.look("approvals")
	r.Tell(0, "/run --unconfined echo "+strings.Repeat("x", 300))
	b.see(".unconfined", "UNCONFINED")
	b.click("#history summary")
	b.look("history")
	b.visit("/audit")
	b.click("#entries details:nth-child(3) summary")
	b.look("audit")
}
