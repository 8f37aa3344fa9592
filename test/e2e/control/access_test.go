package control_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gateway/internal/web"
	"gateway/test/rig"
)

const form = "application/x-www-form-urlencoded"

// routes returns a request for each route.
func routes(d daemon, id string) []string {
	found := patterns(d)
	for i, pattern := range found {
		found[i] = strings.NewReplacer("{id}", id, "{name}", "chat", "{action}", "pause", "{$}", "").Replace(pattern)
	}
	return found
}

// patterns reads the routes from their source, so that a new one cannot be left out here.
func patterns(d daemon) []string {
	root, err := rig.Root()
	d.Must(err)
	source, err := os.ReadFile(filepath.Join(root, "internal", "web", "routes.go"))
	d.Must(err)
	var found []string
	for _, m := range regexp.MustCompile(`"([A-Z]+ /[^"]*)"`).FindAllStringSubmatch(string(source), -1) {
		found = append(found, m[1])
	}
	if len(found) < 30 {
		d.T.Fatalf("found only these routes: %q", found)
	}
	return found
}

func TestNoRouteWorksWithoutTheToken(t *testing.T) {
	t.Parallel()
	d := prepare(t, rig.Config{})
	pages := d.freePort()
	d.Configure(rig.Config{Gateway: withToken, Channel: fmt.Sprint(team, "approval_mode: http\napproval_http_port: ", pages)})
	d.Start()
	id := d.ask("echo ran >> log")
	socket := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		link := filepath.Join(t.TempDir(), "s") // in case the state's own path is too long
		d.Must(os.Symlink(filepath.Join(d.State, web.SocketName), link))
		return (&net.Dialer{}).DialContext(ctx, "unix", link)
	}}}
	open := []string{"GET /health", "GET /live", "GET /ready", "GET /login", "POST /login", "GET /static/chat", "POST /hooks/{path...}"}
	for _, route := range append(routes(d, id), "GET /no/such/page", "GET /api/status?token="+token) {
		if slices.Contains(open, route) {
			continue
		}
		for _, port := range []int{d.Port, pages} {
			d.send(port, route, `{"decision":"approve"}`).want(401, `"error"`)
			page := d.send(port, route, `{"decision":"approve"}`, "Accept", "text/html", "Cookie", fmt.Sprintf("gateway_session%d=made-up", port)).want(401, "Log in")
			if strings.Contains(page.body, "echo ran") {
				t.Errorf("%s shows the command", route)
			}
		}
		method, path, _ := strings.Cut(route, " ")
		req, err := http.NewRequestWithContext(d.Context(), method, "http://localhost"+path, nil)
		d.Must(err)
		resp, err := socket.Do(req)
		d.Must(err)
		if resp.Body.Close(); resp.StatusCode != http.StatusUnauthorized {
			t.Errorf("%s on the socket answered %d, want 401", route, resp.StatusCode)
		}
	}
	d.send(d.Port, "GET /health", "").want(200, `"status":"healthy"`)
	d.send(d.Port, "GET /live", "").want(200, `"alive":true`)
	d.send(d.Port, "GET /ready", "").want(200, `"ready":true`, `"failing":[]`)
	d.call("GET /api/approval/pending", "").want(200, id)
	d.wantFile("log", "")
}

func TestGuessingIsCutOffAndTheCommandLineStillWorks(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	cookie, _ := d.logIn()
	for n := range 5 {
		d.send(d.Port, "GET /api/status", "", bearer(token[:n])...).want(403)
		d.send(d.Port, "POST /login", "token=guess", "Content-Type", form).want(403)
	}
	if limited := d.call("GET /api/status", "").want(429, "retry_after_seconds"); limited.header.Get("Retry-After") == "" {
		t.Error("the 429 has no Retry-After")
	}
	d.send(d.Port, "POST /login", "token="+token, "Content-Type", form).want(429)
	d.send(d.Port, "GET /approvals", "", "Cookie", cookie).want(200)
	d.cli(0, "status")
}

// logIn returns the two halves of a session.
func (d daemon) logIn() (cookie, key string) {
	d.T.Helper()
	a := d.send(d.Port, "POST /login", "token="+token, "Content-Type", form).want(303)
	wantAll(d.T, "the cookie", a.header.Get("Set-Cookie"), "HttpOnly", "SameSite=")
	cookie, _, _ = strings.Cut(a.header.Get("Set-Cookie"), ";")
	_, key, _ = strings.Cut(a.header.Get("Location"), "#key=")
	return cookie, key
}

func TestASessionDecidesOnlyFromItsOwnPage(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	cookie, key := d.logIn()
	decide := func(headers ...string) answer {
		return d.send(d.Port, "POST /approve/apr-00000000/decide", `{"decision":"approve"}`, append(headers, "Cookie", cookie)...)
	}
	decide().want(401, "cookie alone")
	decide("X-Console-Key", key, "Origin", "https://example.com").want(403, "other origins")
	decide("X-Console-Key", key, "Origin", "http://127.0.0.1:1", "Sec-Fetch-Site", "same-site").want(403, "other origins")
	decide("X-Console-Key", key, "Host", "example.com").want(403, "Host")
	decide("X-Console-Key", key, "Sec-Fetch-Site", "same-origin").want(404, "no such request")
	d.call("GET /api/status", "", "Host", "127.0.0.1.example.com").want(403, "Host")
	d.call("GET /api/status", "", "Host", "localhost:9").want(200)
	d.send(d.Port, "GET /api/backup", "", "Cookie", cookie).want(403)
	d.send(d.Port, "POST /api/console/link", "", "Cookie", cookie, "X-Console-Key", key).want(403)

	policy := d.send(d.Port, "GET /approvals", "", "Cookie", cookie).want(200).header.Get("Content-Security-Policy")
	wantAll(t, "the content policy", policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	d.send(d.Port, "POST /logout", "", "Cookie", cookie, "X-Console-Key", key).want(200)
	d.send(d.Port, "GET /approvals", "", "Cookie", cookie).want(401)
}

func TestChatIsForThisMachineUnlessAllowed(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	proxied := []string{"X-Forwarded-For", "192.0.2.7"}
	for _, route := range []string{"GET /chat", "POST /chat", "POST /chat/press/apr-1", "GET /chat/files/1"} {
		d.call(route, `{"text":"/help"}`, proxied...).want(403, "GATEWAY_BROWSER_ALLOW_REMOTE")
	}
	d.call("GET /approvals", "", proxied...).want(200)
	d.call("POST /chat", `{"text":"/help"}`).want(200)
	d.Daemon.Stop()
	d.Env = append(d.Env, "GATEWAY_BROWSER_ALLOW_REMOTE=true")
	d.Start()
	d.call("GET /chat", "", proxied...).want(200, "/help")
}

func TestTokenIsGeneratedThenFollowsTheConfig(t *testing.T) {
	d := start(t, rig.Config{Channel: team})
	path := filepath.Join(d.State, web.TokenName)
	data, err := os.ReadFile(path)
	d.Must(err)
	generated := strings.TrimSpace(string(data))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || len(generated) < 26 {
		t.Errorf("the token file is %v (%v) with %d characters, want mode 0600 and 128 bits", info, err, len(generated))
	}
	d.send(d.Port, "GET /api/status", "", bearer(generated)...).want(200)

	d.Reconfigure(rig.Config{Gateway: withToken, Channel: team})
	d.send(d.Port, "GET /api/status", "", bearer(generated)...).want(403)
	cookie, _ := d.logIn()
	d.Reconfigure(rig.Config{Gateway: "auth_token: another-token-altogether", Channel: team})
	d.call("GET /api/status", "").want(403)
	d.send(d.Port, "GET /approvals", "", "Cookie", cookie).want(401)
	d.cli(0, "status")
	if log := d.Daemon.Log(); strings.Contains(log, generated) || strings.Contains(log, token) {
		t.Error("a token is in the log")
	}
}

func TestBadBodiesAreRefusedAndDecideNothing(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	id := d.ask("echo ran >> log")
	for body, want := range map[string]string{
		`{"request_id":"ID","approved":"false"}`:                  "approved must be a JSON bool",
		`{"request_id":"ID","approved":"true"}`:                   "approved must be a JSON bool",
		`{"request_id":"ID","approved":1}`:                        "approved must be a JSON bool",
		`{"request_id":"ID","aproved":true}`:                      "aproved",
		`{"request_id":"ID","approved":true}{}`:                   "one JSON object",
		`{"request_id":"ID","approved":true,"allow_always":true}`: "one exact command",
		`{"approved":true}`:                                       "request_id is missing",
		`{"request_id":"ID","approved":true,"allow_always":true,"scope_to_args":true,"scope_to_agent":false}`: "one exact command",
		``: "one JSON object: it is empty",
	} {
		d.call("POST /api/approval/resolve", strings.ReplaceAll(body, "ID", id)).want(400, want)
	}
	d.call("POST /approve/"+id+"/decide", `{"decision":"yes"}`).want(400)
	d.call("POST /api/approval/allow-list", `{"tool_name":"execute_command"}`).want(400, "permissions.allow")
	d.call("POST /api/approval/resolve", strings.Repeat(" ", 4<<20+1), "Expect", "100-continue").want(413)
	d.call("GET /api/audit?since=yesterday", "").want(400, "90d")
	d.call("GET /api/approval/pending", "").want(200, id)
	d.call("POST /api/approval/resolve", `{"request_id":"`+id+`"}`+strings.Repeat(" ", 4<<20-100)).want(200, `"approved":false`)
	d.wantFile("log", "")
}
