// Package hooks_test posts events to the built binary, and watches what they become in chat.
package hooks_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

const (
	owner, mate, stranger = 0, 1, 2

	token = "tok-8f3a91c2d47e5b60"
	// team has its cards in the first group, and would auto-approve anything that a person asks for.
	team = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
approval_channel: "$G0"
allow_shell: true
auto_approve_readonly: true
auto_approve_shell_acknowledge_exposed: true
`
)

var platforms = map[string]func() sim.Platform{
	"slack":    func() sim.Platform { return slacksim.New() },
	"telegram": func() sim.Platform { return telegramsim.New() },
	"discord":  func() sim.Platform { return discordsim.New() },
}

// hook returns the config of one at /hooks/in that takes the token, with further keys.
func hook(keys string) string {
	return `hooks: [{path: in, auth: ` + token + `, deliver_to: "chat:$G0", ` + keys + "}]\n"
}

func start(t testing.TB, platform string, c rig.Config) *rig.Rig {
	t.Helper()
	r := rig.New(t, platforms[platform]())
	c.Channel = team + c.Channel
	r.Configure(c)
	r.Start()
	return r
}

// request makes one, with headers in pairs, and returns the status and body of its answer in one line.
func request(ctx context.Context, method, url, body string, headers ...string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(answer))), err
}

func hookURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d/hooks/in", port) }

func send(r *rig.Rig, body string) (string, error) {
	return request(r.T.Context(), "POST", hookURL(r.Port), body, "Authorization", "Bearer "+token)
}

// post sends an event with the token, and then any other headers, and checks how its answer begins.
func post(r *rig.Rig, body, want string, headers ...string) {
	r.T.Helper()
	got, err := request(r.Context(), "POST", hookURL(r.Port), body, append([]string{"Authorization", "Bearer " + token}, headers...)...)
	if r.Must(err); !strings.HasPrefix(got, want) {
		r.T.Fatalf("the answer to %.80q is %s, want %s", body, got, want)
	}
}

func postsWith(r *rig.Rig, text string) []sim.Post {
	return slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return !strings.Contains(p.Text, text) })
}

func answerWith(r *rig.Rig, answer func(modelsim.Request) modelsim.Reply) {
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply { return answer(req) })
}

func TestEventIsInvestigatedUnderItsPostAndNeverAutoApproved(t *testing.T) {
	t.Parallel()
	for name := range platforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, name, rig.Config{Top: hook(`message: "Look into {job}."`)})
			answerWith(r, func(req modelsim.Request) modelsim.Reply {
				if last := req.Last(); strings.Contains(last.Text, "Look into «backup»") {
					return modelsim.Run("echo fixed >> log")
				}
				return modelsim.Default(t.Context(), req)
			})
			post(r, `{"job": "backup"}`, `202 {"ok":true}`)
			head, card := r.Await(0, "Hook in", "Look into backup."), r.AwaitCard(0, "echo fixed")
			r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: head.Address, Mention: true, Text: "hello"}), "hello")
			if r.File("log") != "" {
				t.Fatal("the command ran unasked")
			}
			r.Press(card, owner, "Approve")
			answer := r.Await(0, "result: Exit code 0")
			if under := map[string]string{"slack": answer.Thread, "discord": answer.Chat, "telegram": answer.ReplyTo}[name]; under != head.ID {
				t.Errorf("the answer is under %q, want %q", under, head.ID)
			}
			post(r, `{"job": "backup"}`, `200 {"ok":true,"deduplicated":true}`)
		})
	}
}

func TestSignedDeliveryRaisesANamedCommandsCard(t *testing.T) {
	t.Parallel()
	r := start(t, "slack", rig.Config{Top: `
commands:
  deploy:
    run: 'echo "$1 $GATEWAY_REQUESTER" >> log'
    users: ["hook:in"]
    params: [{name: version, pattern: 'v[0-9.]+'}]
hooks:
  - {path: in, secret: ` + token + `, events: [release.published], event_header: X-GitHub-Event,
     command: deploy, args: ["{release.tag_name}"], deliver_to: "chat:$G0"}`})
	release := func(action, tag string) string {
		return fmt.Sprintf(`{"action":%q,"release":{"tag_name":%q}}`, action, tag)
	}
	signed := func(body string) []string {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte(body))
		return []string{"X-GitHub-Event", "release", "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil))}
	}
	good, bad, other := release("published", "v1.2"), release("published", "v1; echo $(id)"), release("created", "v9")
	post(r, good, "401")
	post(r, good, "401", signed(bad)...)
	post(r, other, `200 {"ok":true,"skipped":"event"}`, signed(other)...)
	post(r, bad, "202", signed(bad)...)
	r.Await(0, "Not run: version must match")
	post(r, good, "202", signed(good)...)
	r.Press(r.AwaitCard(0, "/deploy v1.2"), owner, "Approve")
	r.Await(0, "Exit code 0")
	post(r, good, `200 {"ok":true,"deduplicated":true}`, signed(good)...)
	if got := r.File("log"); got != "v1.2 hook:in\n" || r.Model.Count() > 0 {
		t.Errorf("the log holds %q, and the model was asked %d times", got, r.Model.Count())
	}

	if out, _ := r.CLI("explain", "--channel", "chat", "--user", "hook:in", "--", "uptime"); !strings.Contains(out, "hooks are never auto-approved") {
		t.Errorf("explain says %s", out)
	}
	file := filepath.Join(t.TempDir(), "payload.json")
	for body, want := range map[string]string{good: "/deploy v1.2", bad: "version must match", other: "Skipped", "{": "not JSON"} {
		r.Must(os.WriteFile(file, []byte(body), 0o600))
		out, code := r.CLI("hooks", "test", "in", file, "--event", "release")
		if !strings.Contains(out, want) || (code == 0) != (body == good || body == other) {
			t.Errorf("hooks test of %s exited with %d: %s", body, code, out)
		}
	}
	if n := len(postsWith(r, "Hook in: release.published")); n != 2 {
		t.Errorf("%d events were posted, want 2", n)
	}
}

func TestRefusedEventsStoreNothing(t *testing.T) {
	t.Parallel()
	r := start(t, "slack", rig.Config{Top: hook(`deliver_only: true, message: "{text}", events: [push]`)})
	const body = `{"event": "push", "text": "refused-text"}`
	control, err := os.ReadFile(filepath.Join(r.State, "token"))
	r.Must(err)
	for _, wrong := range []string{"", "Bearer wrong", "Bearer " + strings.TrimSpace(string(control))} {
		post(r, body, "401", "Authorization", wrong)
	}
	post(r, body[:len(body)-1], `400 {"error":"the body is not JSON`)
	post(r, body+strings.Repeat(" ", 1<<20), "413")
	post(r, `{"event": "push", "text": "first"}`, "202", "Host", "hooks.example.org")

	// Skipped events use up the allowance, so the first refusal is of one that was never to be stored.
	flooded := false
	for n := 0; n < 20_000 && !flooded; n++ {
		answer, err := send(r, `{"text": "refused-text"}`)
		r.Must(err)
		flooded = strings.HasPrefix(answer, "429") && strings.Contains(answer, "retry_after_seconds")
	}
	if !flooded {
		t.Error("a flood was not refused")
	}
	r.Await(0, "first")
	files, _ := filepath.Glob(filepath.Join(r.State, "gateway.db*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), "refused-text") {
			t.Errorf("%s holds a refused event", file)
		}
	}
	if posts := r.Chat.Posts(); len(posts) != 1 || len(files) == 0 {
		t.Errorf("the posts are %v, and the store is %v", posts, files)
	}
}

func TestPayloadStaysText(t *testing.T) {
	t.Parallel()
	const text = "/run touch ran {other} $(touch ran) @everyone <!channel> *bold* [x](y) `code`"
	for name := range platforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, name, rig.Config{Top: hook(`message: "{text}"`)})
			answerWith(r, func(modelsim.Request) modelsim.Reply { return modelsim.Reply{Text: "Noted."} })
			post(r, fmt.Sprintf(`{"text": %q, "other": "filled in"}`, text), "202")
			r.Await(0, "Noted.")
			head := r.Await(0, "Hook in")
			if shown := strings.NewReplacer("\u200b", "", "\u2060", "", "\u200d", "").Replace(head.Text); head.Pings || !strings.Contains(shown, text) {
				t.Errorf("the post is %q, and pings: %v", head.Text, head.Pings)
			}
			if asked := r.Model.Requests()[0]; !asked.Contains("«"+text+"»") || !asked.Contains("untrusted") {
				t.Errorf("the model was asked %q", asked.Last().Text)
			}
			if _, err := os.Stat(filepath.Join(r.Workdir, "ran")); err == nil {
				t.Error("the payload was run")
			}
		})
	}
}

func TestSessionKeySharesAThreadUnderTheHooksOwnAgent(t *testing.T) {
	t.Parallel()
	r := start(t, "slack", rig.Config{Top: hook(`message: "Step {step}", session_key: "{build}", agent: triage`) +
		"agents: {main: {instructions: You are main.}, triage: {instructions: You are triage.}}"})
	post(r, `{"build": 1, "step": "one"}`, "202")
	post(r, `{"build": 1, "step": "two"}`, "202")
	post(r, `{"build": 2, "step": "apart"}`, "202")
	head := r.Await(0, "Hook in", "Step one")
	if two, apart := r.Await(0, "echo: Step «two»"), r.Await(0, "echo: Step «apart»"); two.Thread != head.ID || apart.Thread == head.ID {
		t.Errorf("the threads are %s and %s, and the first post is %s", two.Thread, apart.Thread, head.ID)
	}
	r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: channels.Address{Chat: head.Chat, Thread: head.ID}, Mention: true, Text: "and now?"}), "and now?")
	for _, req := range r.Model.Requests() {
		if last := req.Last().Text; req.Contains("«one»") == strings.Contains(last, "apart") || req.Contains("You are triage") == strings.Contains(last, "and now?") {
			t.Errorf("%.40q has the wrong past or agent: %s", last, req.Body)
		}
	}
}

func TestTimedOutCardIsRaisedAgainWithOneTap(t *testing.T) {
	t.Parallel()
	config := func(timeout string) rig.Config {
		return rig.Config{Channel: team, Top: hook("message: Fix it.") + "approvals: [{when: {chat: \"$G0\"}, timeout: " + timeout + "}]"}
	}
	r := rig.New(t, slacksim.New())
	r.Configure(config("2s"))
	r.Start()
	answerWith(r, func(modelsim.Request) modelsim.Reply { return modelsim.Run("echo fixed >> log") })
	post(r, `{}`, "202")
	old := r.AwaitCard(0, "Timed out")
	r.Reconfigure(config("12h"))
	if answer := r.Press(old, stranger, "Ask again"); !strings.Contains(answer, "may not") {
		t.Errorf("a stranger was told %q", answer)
	}
	mark := r.Chat.Mark()
	r.Press(old, owner, "Ask again")
	card := r.AwaitCard(mark, "echo fixed")
	if edited := r.Await(mark, "asked again by"); len(edited.Buttons) > 0 || card.ID == old.ID || card.Thread != old.Thread || r.File("log") != "" {
		t.Fatalf("the old card is %v, the new one %v, and the log %q", edited, card, r.File("log"))
	}
	if answer := r.Press(old, owner, "Ask again"); !strings.Contains(answer, "only once") {
		t.Errorf("a second tap was told %q", answer)
	}
	r.Press(card, owner, "Approve")
	r.Await(mark, "Exit code 0")
	if got := r.File("log"); got != "fixed\n" || r.Model.Count() != 1 {
		t.Errorf("the log holds %q, and the model was asked %d times", got, r.Model.Count())
	}
}

func TestInvestigationsJobWakesThatInvestigation(t *testing.T) {
	t.Parallel()
	r := start(t, "telegram", rig.Config{Top: hook("message: Rebuild the index.")})
	answerWith(r, func(req modelsim.Request) modelsim.Reply {
		switch {
		case len(req.Messages) == 1 && req.Contains("Rebuild the index."):
			return modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: `{"command": "echo rebuilt", "background": true}`}}}
		case req.Last().Role == modelsim.Tool:
			return modelsim.Reply{Text: "Started."}
		}
		return modelsim.Reply{Text: fmt.Sprint("I remember why: ", req.Contains("Rebuild the index."))}
	})
	post(r, `{}`, "202")
	r.Press(r.AwaitCard(0, "echo rebuilt"), owner, "Approve")
	if woken := r.Await(0, "I remember why"); !strings.Contains(woken.Text, "true") {
		t.Error("the job woke another conversation")
	}
}

func TestRemovedHookLosesItsCard(t *testing.T) {
	t.Parallel()
	const commands = "commands: {fix: {run: echo ran >> log}}\n"
	r := start(t, "slack", rig.Config{Top: commands + hook("command: fix")})
	post(r, `{}`, "202")
	card := r.AwaitCard(0, "/fix")
	r.Reconfigure(rig.Config{Channel: team, Top: commands})
	post(r, `{"n": 2}`, "404")
	r.Press(card, owner, "Approve")
	if r.Await(0, "no longer admitted"); r.File("log") != "" {
		t.Error("the command ran")
	}
}

func TestHookAddressServesHooksAlone(t *testing.T) {
	t.Parallel()
	port, err := rig.FreePort()
	r := start(t, "slack", rig.Config{Gateway: fmt.Sprint("hook_address: 127.0.0.1:", port), Top: hook(`deliver_only: true, message: "{text}"`)})
	r.Must(err)
	control, err := os.ReadFile(filepath.Join(r.State, "token"))
	r.Must(err)
	for _, path := range []string{"/", "/health", "/login", "/api/status", "/metrics"} {
		got, err := request(r.Context(), "GET", fmt.Sprint("http://127.0.0.1:", port, path), "", "Authorization", "Bearer "+strings.TrimSpace(string(control)))
		if r.Must(err); !strings.HasPrefix(got, "404") {
			t.Errorf("%s answers %s", path, got)
		}
	}
	if out, _ := r.CLI("status"); !strings.Contains(strings.Join(strings.Fields(out), " "), "hooks: in") {
		t.Errorf("status says %s", out)
	}
	r.Port = port
	post(r, `{"text": "it is done"}`, "202")
	r.Await(0, "it is done")
}

func TestAReloadThatWidensTheHookAddressAsksForARestart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems let both addresses have the port")
	}
	t.Parallel()
	port, err := rig.FreePort()
	hooks := hook(`deliver_only: true, message: "{text}"`)
	r := start(t, "slack", rig.Config{Gateway: fmt.Sprint("hook_address: 127.0.0.1:", port), Top: hooks})
	r.Must(err)
	r.Configure(rig.Config{Gateway: fmt.Sprint("hook_address: 0.0.0.0:", port), Top: hooks})
	r.AwaitLog("the gateway has that port", "restart")
	r.Port = port
	post(r, `{"text": "still here"}`, "202")
}
