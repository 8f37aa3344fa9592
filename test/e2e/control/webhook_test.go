package control_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"gateway/internal/broker"
	"gateway/test/rig"
	"gateway/test/sim"
)

// hook is an operator's endpoint, which shows the calls that it gets.
type hook struct {
	url   string
	calls chan hookCall
}

type hookCall struct {
	*http.Request
	body string
}

func newHook(t *testing.T, answer func(http.ResponseWriter, hookCall)) *hook {
	h := &hook{calls: make(chan hookCall, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call := hookCall{r, string(body)}
		h.calls <- call
		answer(w, call)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/approve"
	return h
}

func says(body string) func(http.ResponseWriter, hookCall) {
	return func(w http.ResponseWriter, _ hookCall) { fmt.Fprint(w, body) }
}

func (h *hook) next(d daemon) hookCall {
	d.T.Helper()
	select {
	case call := <-h.calls:
		return call
	case <-d.Context().Done():
		d.T.Fatal("the endpoint was not called")
		return hookCall{}
	}
}

func (h *hook) decides() string { return team + "approval_webhook_url: " + h.url + "\n" }

func TestWebhookDecidesAndIsSigned(t *testing.T) {
	h := newHook(t, func(w http.ResponseWriter, call hookCall) {
		fmt.Fprintf(w, `{"approved":%t,"approver":"policy bot","reason":"frozen"}`, strings.Contains(call.body, "good"))
	})
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("the key of this test's webhook"))
	d := start(t, rig.Config{Channel: h.decides() + "approval_webhook_secret: " + secret})
	d.Await(d.Tell(mate, "/run echo good >> log"), "Exit code 0")
	d.Await(d.Tell(mate, "/run echo bad >> log"), "was denied", "frozen")
	d.wantFile("log", "good\n")
	d.cli(0, "audit list --kind approved --json", "policy bot (webhook)")

	call := h.next(d)
	wantAll(t, "the call", call.body, `"request_id":"apr-`, `"tool_name":"execute_command"`, `"arguments":{"command":"echo good`, `"risk_level"`, `"agent_name"`, `"session_id"`, `"context"`)
	verifier, err := standardwebhooks.NewWebhook(secret)
	d.Must(err)
	d.Must(verifier.Verify([]byte(call.body), call.Header))
	if verifier.Verify([]byte(call.body+" "), call.Header) == nil {
		t.Error("the signature does not cover the body")
	}
}

func TestWebhookThatMisbehavesNeverApproves(t *testing.T) {
	elsewhere := newHook(t, says(`{"approved":true}`))
	status := func(code int) func(http.ResponseWriter, hookCall) {
		return func(w http.ResponseWriter, _ hookCall) {
			w.Header().Set("Location", elsewhere.url)
			w.WriteHeader(code)
			fmt.Fprint(w, `{"approved":true}`)
		}
	}
	const denied, unanswered = "was denied", "in time"
	cases := []struct {
		answer func(http.ResponseWriter, hookCall)
		want   string
	}{
		{status(500), denied}, {status(404), denied}, {status(302), denied}, {status(307), denied},
		{func(http.ResponseWriter, hookCall) { panic(http.ErrAbortHandler) }, denied},
		{says(`{"approved":false,"status":"approved"}`), denied},
		{says(`{"approved":true,"status":"rejected"}`), denied},
		{says(`{"approved":true,"status":"pending"}`), unanswered},
		{says(`{"approved":"false"}`), unanswered}, {says(`{"approved":"true"}`), unanswered}, {says(`{"approved":1}`), unanswered},
		{says(`{"approved":true`), unanswered}, {says(`[{"approved":true}]`), unanswered},
		{says(`<html>approved</html>`), unanswered}, {says(``), unanswered},
		{says(`{"approved":true,"pad":"` + strings.Repeat("x", 2<<20) + `"}`), unanswered},
		{func(_ http.ResponseWriter, call hookCall) { <-call.Context().Done() }, unanswered},
	}
	h := newHook(t, func(w http.ResponseWriter, call hookCall) {
		var n int
		_, after, _ := strings.Cut(call.body, "echo case")
		if _, err := fmt.Sscanf(after, "%d", &n); err == nil {
			cases[n].answer(w, call)
		}
	})
	d := start(t, rig.Config{Channel: "unknown_user_policy: allow\nallow_shell: true\nauto_approve_shell: false\napproval_timeout: 4s\napproval_webhook_url: " + h.url})
	for n := range cases {
		d.Tell(n, fmt.Sprintf("/run echo case%d >> log", n))
	}
	for n, c := range cases {
		d.AwaitPost(0, fmt.Sprintf("case %d to end with %q", n, c.want), func(p sim.Post) bool {
			return p.Chat == d.Chat.DM(d.Chat.User(n)) && strings.Contains(p.Text, c.want)
		})
	}
	d.wantFile("log", "")
	if len(elsewhere.calls) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestWebhookThatHangsHoldsUpNobody(t *testing.T) {
	h := newHook(t, func(w http.ResponseWriter, call hookCall) {
		if strings.Contains(call.body, "stuck") {
			<-call.Context().Done()
		}
		fmt.Fprint(w, `{"status":"approved"}`)
	})
	d := start(t, rig.Config{Channel: h.decides()})
	id := d.ask("echo stuck >> log")
	stuck := h.next(d)
	d.Await(d.Tell(owner, "/run echo other >> log"), "Exit code 0")
	if stuck.Context().Err() != nil {
		t.Error("the other command ran only once the hanging call was given up")
	}
	d.cli(0, "approvals deny "+id)
	d.wantFile("log", "other\n")
}

func TestWebhookPollingSurvivesAKill(t *testing.T) {
	var approved atomic.Bool
	h := newHook(t, func(w http.ResponseWriter, call hookCall) {
		switch {
		case call.Method == http.MethodPost:
			fmt.Fprint(w, `{"status":"pending"}`)
		case approved.Load():
			fmt.Fprint(w, `{"status":"Approved"}`)
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	d := start(t, rig.Config{Channel: h.decides() + "approval_webhook_secret: a-plain-signing-key"})
	mark, id := d.Chat.Mark(), d.ask("echo ran >> log")
	h.next(d)
	d.AwaitLog("will be polled again", id)
	d.Daemon.Kill()
	approved.Store(true)
	d.Start()
	d.Await(mark, "Exit code 0")
	d.wantFile("log", "ran\n")
	verifier, err := standardwebhooks.NewWebhookRaw([]byte("a-plain-signing-key"))
	d.Must(err)
	for len(h.calls) > 0 {
		poll := h.next(d)
		if poll.Method != http.MethodGet || poll.URL.Path != "/approve/"+id {
			t.Errorf("after the first call came %s %s, want only polls of the request", poll.Method, poll.URL)
		}
		d.Must(verifier.Verify(nil, poll.Header))
	}
}

func TestNotifyURLHearsOfRequestsAndTimeOutsAndDecidesNothing(t *testing.T) {
	var calls atomic.Int32
	h := newHook(t, func(w http.ResponseWriter, _ hookCall) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"approved":true}`)
	})
	d := start(t, rig.Config{Channel: queue + "approval_timeout: 1s\napproval_notify_url: " + h.url})
	id := d.ask("echo ran >> log")
	for _, want := range []string{"pending", "pending", "timed_out"} {
		got := parse[struct {
			broker.Announcement
			Status string
		}](t, h.next(d).body)
		if got.Status != want || got.RequestID != id || got.ToolName != "execute_command" || got.Context.Command != "echo ran >> log" {
			t.Errorf("the endpoint was told %+v, want request %s as %s", got, id, want)
		}
	}
	d.cli(1, "approvals approve "+id, "Timed out")
	d.wantFile("log", "")
}
