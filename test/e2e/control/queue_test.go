package control_test

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"gateway/internal/web"
	"gateway/test/rig"
)

func TestQueueIsListedAndResolvedOverHTTP(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	d.call("GET /api/approval/pending", "").want(200, `{"pending":[],"allow_list":[]}`)
	mark, id := d.Chat.Mark(), d.ask("echo ran >> log; echo done")
	listed := d.call("GET /api/approval/pending", "").want(200, `"request_id":"`+id, `"tool_name":"execute_command"`, `"agent_name":"`, `"risk_level":"`, `"age_seconds":`)
	p := parse[struct{ Pending []web.Pending }](t, listed.body).Pending[0]
	if got := parse[struct{ Command string }](t, string(p.Arguments)).Command; got != "echo ran >> log; echo done" || time.Since(time.Unix(int64(p.CreatedAt), 0)).Abs() > time.Hour {
		t.Errorf("the request is %+v, want its command and its time in seconds", p)
	}
	resolve := fmt.Sprintf(`{"request_id":%q,"approved":true,"approver":"Kim"}`, id)
	d.call("POST /api/approval/resolve", resolve).want(200, `"resolved":true`, `"approved":true`, id)
	d.Await(mark, "done", "Exit code 0")
	d.call("POST /api/approval/resolve", resolve).want(404, "already settled", "Approved by Kim")
	d.call("POST /api/approval/resolve", `{"request_id":"apr-00000000","approved":true}`).want(404, "no such request")
	d.wantFile("log", "ran\n")
}

func TestQueueFromTheCommandLineShowsTextHarmlessly(t *testing.T) {
	d := start(t, rig.Config{Channel: queue})
	d.cli(0, "approvals list", "No request waits")
	d.cli(0, "approvals list --json", "[]")
	mark, id := d.Chat.Mark(), d.ask("echo \x1b[2J\u202e\napr-ffffffff forged")
	listed := d.cli(0, "approvals list", id, d.Chat.User(mate), `│ echo \x1b[2J\u202e`, "│ apr-ffffffff forged", "sandboxed", d.Workdir)
	d.cli(0, "approvals deny "+id+" --reason later", "Denied by the operator: later")
	d.Await(mark, "That command needs approval and was denied.", "later")
	d.cli(1, "approvals approve "+id, "already settled", "Denied")
	d.cli(1, "approvals approve", "usage: gateway approvals approve ID")
	if out := listed + d.cli(0, "audit list", `\x1b[2J`); strings.ContainsAny(out, "\x1b\u202e") {
		t.Errorf("control characters reached the terminal: %q", out)
	}
}

func TestTwoDecidersAtOnceGiveOneOutcome(t *testing.T) {
	t.Parallel()
	ways := []string{"card", "CLI", "API", "console", "pages"}
	for i, first := range ways {
		for j, second := range ways[:i+1] {
			// Each pair has its own daemon, since in one chat they would wait for the platform's rate limit.
			t.Run(first+" and "+second, func(t *testing.T) { decideAtOnce(t, first, second, (i+j)%2 == 0) })
		}
	}
}

// decideAtOnce has a request approved in one way, while it is approved or denied in another.
func decideAtOnce(t *testing.T, first, second string, secondApproves bool) {
	t.Parallel()
	d := prepare(t, rig.Config{})
	pages := d.freePort()
	d.Configure(rig.Config{Gateway: withToken, Channel: team, Others: fmt.Sprintf("console: {approval_mode: http, approval_http_port: %d}", pages)})
	d.Start()
	cookie, key := d.logIn()
	mark := d.Tell(mate, "/run echo ran >> log")
	card := d.AwaitCard(mark, "echo ran")
	id := rig.RequestID(card.Text)

	post := func(port int, path, body string, headers ...string) string {
		a, err := d.try(port, "POST "+path, body, headers...)
		return fmt.Sprint(a.body, err)
	}
	decide := func(way string, approve bool) (told string) {
		label := map[bool]string{true: "Approve", false: "Deny"}[approve]
		word := strings.ToLower(label)
		switch way {
		case "card":
			told, err := d.Chat.Press(t.Context(), card, d.Chat.User(owner), label)
			return fmt.Sprint(told, err)
		case "CLI":
			out, err := d.Command(t.Context(), "approvals", word, id).CombinedOutput()
			return fmt.Sprint(string(out), err)
		case "API":
			return post(d.Port, "/api/approval/resolve", fmt.Sprintf(`{"request_id":%q,"approved":%t}`, id, approve), bearer(token)...)
		case "console":
			return post(d.Port, "/approve/"+id+"/decide", `{"decision":"`+word+`"}`, "Cookie", cookie, "X-Console-Key", key)
		}
		return post(pages, "/approve/"+id+"/decide", `{"decision":"`+word+`"}`, bearer(token)...)
	}
	var told [2]string
	var wg sync.WaitGroup
	wg.Go(func() { told[0] = decide(first, true) })
	wg.Go(func() { told[1] = decide(second, secondApproves) })
	wg.Wait()
	firstLost := strings.Contains(told[0], "already settled")
	if firstLost == strings.Contains(told[1], "already settled") {
		t.Fatalf("they were told %q, want exactly one to have come too late", told)
	}
	if firstLost && !secondApproves {
		wantAll(t, "the loser's answer", told[0], "Denied by")
		d.Await(mark, "was denied")
		d.wantFile("log", "")
	} else {
		d.Await(mark, "Exit code 0")
		d.wantFile("log", "ran\n")
	}
}

func TestApprovalPagesFollowReloadsAndServeNothingElse(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	on := func(port int) rig.Config {
		return rig.Config{Gateway: withToken, Channel: fmt.Sprint(team, "approval_mode: http\napproval_http_port: ", port)}
	}
	first, second := d.freePort(), d.freePort()
	d.Reconfigure(on(first))
	mark, id := d.Chat.Mark(), d.ask("echo '<script>' >> log")
	if page := d.send(first, "GET /approve/"+id, "", bearer(token)...).want(200, "&lt;script&gt;"); strings.Contains(page.body, "'<script>") {
		t.Error("the command is in the page as markup")
	}
	d.send(first, "GET /approve/apr-00000000", "", bearer(token)...).want(404)
	for _, route := range []string{"GET /api/status", "GET /api/approval/pending", "GET /metrics", "GET /chat", "GET /audit", "GET /api/backup", "GET /health"} {
		d.send(first, route, "", bearer(token)...).want(404)
	}

	taken, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", second))
	d.Must(err)
	d.Configure(on(second))
	d.AwaitLog("reload failed", "address already in use", "approval_http_port")
	d.cli(0, "status", "the old config is still serving", "address already in use")
	d.send(first, "GET /approve/"+id, "", bearer(token)...).want(200)

	d.Must(taken.Close())
	d.Reconfigure(rig.Config{Gateway: withToken, Channel: on(second).Channel + "\napproval_timeout: 4m"})
	d.send(second, "POST /approve/"+id+"/decide", `{"decision":"approve","approver":"Kim"}`, bearer(token)...).want(200, `"ok":true`, `"decision":"approve"`)
	d.Await(mark, "Exit code 0")
	d.wantFile("log", "<script>\n")
	freed, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first))
	d.Must(err)
	freed.Close()
}

func TestWithNobodyToAskCommandsAreDeniedWithAWarning(t *testing.T) {
	d := start(t, rig.Config{Gateway: "control_plane: false", Channel: queue})
	d.AwaitLog(`"level":"warn"`, "shell commands will be denied until one is configured")
	d.Await(d.Tell(owner, "/run echo ran >> log"), "denied")
	d.wantFile("log", "")
	d.cli(0, "status", "not served", "deny; asks nobody")
	d.cli(1, "console", "control_plane is false")
	unused, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", d.Port))
	d.Must(err)
	unused.Close()
}
