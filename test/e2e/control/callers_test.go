package control_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gateway/internal/store"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// Of these, mate asks, and the owner and second approve.
const second, bystander, leaver = 3, 4, 5

const crew = `owner_user_id: "$U0"
approval_users: ["$U0", "$U3"]
allow_shell: true
auto_approve_shell: false
allowed_users: ["$U1", "$U3", "$U4"`

const oneHook = `hooks: [{path: in, auth: hook-token-5e1f09ab, deliver_to: "chat:$G0"}]`

var (
	withLeaver    = rig.Config{Gateway: withToken, Channel: crew + `, "$U5"]`, Top: oneHook}
	withoutLeaver = rig.Config{Gateway: withToken, Channel: crew + `]`, Top: oneHook}
)

// access is the status that each route gives each kind of caller. Bodies are empty, so 400 means "let in".
// A request's id is that of one which the requester has made, and which the approver may decide.
const access = `
                                         nobody metrics read revoked bystander requester approver login token
GET    /static/{name}                    200    200     200  200     200       200       200      200   200
GET    /login                            200    200     200  200     200       200       200      200   200
POST   /login                            403    403     403  403     403       403       403      403   403
GET    /health                           200    200     200  200     200       200       200      200   200
GET    /live                             200    200     200  200     200       200       200      200   200
GET    /ready                            200    200     200  200     200       200       200      200   200
POST   /hooks/{path...}                  401    401     401  401     401       401       401      401   401
GET    /{$}                              401    403     403  401     303       303       303      303   303
GET    /events                           401    403     403  401     200       200       200      200   200
GET    /approvals                        401    403     403  401     200       200       200      200   200
GET    /approve/{id}                     401    403     403  401     404       200       200      200   200
POST   /approve/{id}/decide              401    403     403  401     400       400       400      400   400
GET    /chat                             401    403     403  401     403       403       403      200   200
POST   /chat                             401    403     403  401     403       403       403      400   400
POST   /chat/press/{id}                  401    403     403  401     403       403       403      400   400
GET    /chat/files/{id}                  401    403     403  401     403       403       403      404   404
GET    /running                          401    403     403  401     200       200       200      200   200
POST   /running/{id}/stop                401    403     403  401     404       404       404      404   404
GET    /channels                         401    403     403  401     403       403       403      200   200
GET    /audit                            401    403     403  401     200       200       200      200   200
GET    /grants                           401    403     403  401     200       200       200      200   200
GET    /schedules                        401    403     403  401     200       200       200      200   200
POST   /grants/{id}/revoke               401    403     403  401     404       404       404      404   404
GET    /servers                          401    403     403  401     403       403       403      200   200
GET    /api/servers                      401    403     403  401     403       403       403      200   200
GET    /usage                            401    403     403  401     403       403       403      200   200
GET    /api/usage                        401    403     200  401     403       403       403      200   200
GET    /metrics                          401    200     200  401     403       403       403      200   200
GET    /api/status                       401    403     200  401     403       403       403      200   200
GET    /info                             401    403     200  401     403       403       403      200   200
GET    /api/channels                     401    403     200  401     403       403       403      200   200
POST   /api/channels/{name}/{action}     401    403     403  401     403       403       403      404   404
GET    /api/approval/pending             401    403     200  401     403       403       403      200   200
POST   /api/approval/resolve             401    403     403  401     403       403       403      400   400
GET    /api/approval/allow-list          401    403     403  401     403       403       403      200   200
POST   /api/approval/allow-list          401    403     403  401     403       403       403      400   400
DELETE /api/approval/allow-list          401    403     403  401     403       403       403      400   400
GET    /api/jobs                         401    403     403  401     403       403       403      200   200
GET    /api/jobs/{id}                    401    403     403  401     403       403       403      200   200
POST   /api/jobs/{id}/stop               401    403     403  401     403       403       403      404   404
GET    /api/pairing/pending              401    403     403  401     403       403       403      200   200
POST   /api/pairing/approve              401    403     403  401     403       403       403      400   400
POST   /api/pairing/revoke               401    403     403  401     403       403       403      400   400
GET    /api/audit                        401    403     200  401     403       403       403      200   200
GET    /api/audit/verify                 401    403     200  401     403       403       403      200   200
GET    /api/audit/export                 401    403     200  401     403       403       403      200   200
POST   /api/audit/prune                  401    403     403  401     403       403       403      400   400
GET    /api/backup                       401    403     403  401     403       403       403      403   200
POST   /api/console/link                 401    403     403  401     403       403       403      403   200
GET    /api/tokens                       401    403     403  401     403       403       403      403   200
POST   /api/tokens                       401    403     403  401     403       403       403      403   400
DELETE /api/tokens/{name}                401    403     403  401     403       403       403      403   404
POST   /logout                           401    403     403  401     200       200       200      200   200
`

func TestEachRouteAgainstEachKindOfCaller(t *testing.T) {
	d := start(t, withLeaver)
	id := d.ask("echo ran >> log")
	cookie, key := d.logIn()
	callers := map[string][]string{
		"nobody": nil, "token": bearer(token), "login": {"Cookie", cookie, "X-Console-Key", key},
		"metrics": bearer(d.newToken("prometheus", "metrics")), "read": bearer(d.newToken("auditor", "read")),
		"requester": d.logInAs(mate), "approver": d.logInAs(second), "bystander": d.logInAs(bystander), "revoked": d.logInAs(leaver),
	}
	d.Reconfigure(withoutLeaver)

	lines := strings.Split(strings.TrimSpace(access), "\n")
	kinds, untested := strings.Fields(lines[0]), patterns(d)
	if !slices.Equal(slices.Sorted(slices.Values(kinds)), slices.Sorted(maps.Keys(callers))) {
		t.Fatalf("the table has the callers %q", kinds)
	}
	fill := strings.NewReplacer("{id}", id, "{name}", "icon.svg", "{action}", "pause", "{$}", "", "{path...}", "in")
	for _, line := range lines[1:] {
		cells := strings.Fields(line)
		pattern := cells[0] + " " + cells[1]
		untested = slices.DeleteFunc(untested, func(p string) bool { return p == pattern })
		for i, kind := range kinds {
			resp := d.open(fill.Replace(pattern), callers[kind])
			if resp.Body.Close(); strconv.Itoa(resp.StatusCode) != cells[2+i] {
				t.Errorf("%s gives %s %d, want %s", pattern, kind, resp.StatusCode, cells[2+i])
			}
		}
	}
	if len(untested) > 0 {
		t.Errorf("the table lacks the routes %q", untested)
	}
	d.wantFile("log", "")
}

// open makes a request with no body, and does not read the answer's, which may be a stream.
func (d daemon) open(route string, headers []string) *http.Response {
	d.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(d.Context(), method, fmt.Sprintf("http://127.0.0.1:%d%s", d.Port, path), nil)
	d.Must(err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Close = true
	resp, err := http.DefaultTransport.RoundTrip(req)
	d.Must(err)
	return resp
}

func (d daemon) newToken(name, scope string) string {
	d.T.Helper()
	return regexp.MustCompile(`gwt_\w+`).FindString(d.cli(0, "tokens create "+name+" --scope "+scope, "gwt_", "cannot be shown again"))
}

// linkCode has a user ask for a link, and returns its code.
func (d daemon) linkCode(user int) string {
	d.T.Helper()
	return regexp.MustCompile(`code=(\w+)`).FindStringSubmatch(d.Await(d.Tell(user, "/console"), "/login?code=").Text)[1]
}

// logInAs returns the headers of a user's own session.
func (d daemon) logInAs(user int) []string {
	d.T.Helper()
	a := d.send(d.Port, "POST /login", "code="+d.linkCode(user), "Content-Type", form).want(303)
	cookie, _, _ := strings.Cut(a.header.Get("Set-Cookie"), ";")
	_, key, _ := strings.Cut(a.header.Get("Location"), "#key=")
	return []string{"Cookie", cookie, "X-Console-Key", key}
}

func (a answer) lacks(fragments ...string) {
	a.t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(a.body, fragment) {
			a.t.Errorf("%s shows %q", a.what, fragment)
		}
	}
}

func TestALinkIsPrivateWorksOnceAndOutlivesAPreview(t *testing.T) {
	d := start(t, rig.Config{
		Gateway: withToken + "public_url: https://gateway.example.com/", Channel: team + "unknown_user_policy: allow",
	})
	d.Await(d.Tell(stranger, "/console"), "not open to guests")
	group := sim.Message{From: d.Chat.User(mate), Text: "/console"}
	group.In.Chat = d.Chat.Group(0)
	d.Await(d.Say(group), "in a direct message")
	if slices.ContainsFunc(d.Chat.Posts(), func(p sim.Post) bool { return strings.Contains(p.Text, "code=") }) {
		t.Error("a link was posted to a guest or a group")
	}

	mark, code := d.Chat.Mark(), d.linkCode(mate)
	link := d.Await(mark, "https://gateway.example.com/login?code=")
	d.Say(sim.Message{From: d.Chat.User(mate), Text: "what is this?", Quote: link.Text, QuoteBot: true})
	asked, err := d.Model.Await(d.Context(), func(r modelsim.Request) bool { return r.Contains("/login?code=") })
	if d.Must(err); asked.Contains(code) {
		t.Error("a reply to the link has handed it to the model")
	}
	public := []string{"Host", "gateway.example.com", "Content-Type", form}
	for _, method := range []string{"HEAD", "GET", "GET"} {
		if preview := d.send(d.Port, method+" /login?code="+code, "", public...).want(200); preview.header.Get("Set-Cookie") != "" {
			t.Errorf("%s of the link logs in", method)
		}
	}
	wantAll(t, "the cookie", d.send(d.Port, "POST /login", "code="+code, public...).want(303).header.Get("Set-Cookie"), "Secure")
	d.send(d.Port, "POST /login", "code="+code, public...).want(403, "has been used")
	d.send(d.Port, "GET /login", "", "Host", "other.example.com").want(403)
	d.call("GET /chat", "", "Host", "gateway.example.com").want(403, "only to this machine")
	d.call("GET /api/audit?kind=login", "").want(200, `"actor":"`+d.Chat.User(mate), `"channel":"chat"`, `"with":"link"`)
	d.call("GET /api/audit", "").lacks(code)
	if strings.Contains(d.Daemon.Log(), code) {
		t.Error("the link is in the log")
	}
}

func TestAPersonSeesOnlyWhatIsTheirs(t *testing.T) {
	c := withLeaver
	c.Top = `permissions: {allow: ["echo unasked*"]}`
	d := start(t, c)
	requester, approver, other := d.logInAs(mate), d.logInAs(second), d.logInAs(bystander)
	d.Await(d.Tell(mate, "/run echo unasked"), "unasked")
	id := d.ask("echo private | tr a-z A-Z")
	decide := func(who []string) answer {
		return d.send(d.Port, "POST /approve/"+id+"/decide", `{"decision":"approve","override":true,"approver":"someone else"}`, who...)
	}
	d.send(d.Port, "GET /approvals", "", other...).want(200, "Nothing is waiting").lacks(id, "echo", "badge-count", `"/chat"`, `"/channels"`)
	d.send(d.Port, "GET /approvals", "", requester...).want(200, id, "echo unasked", "Someone else has to approve").lacks(`value="approve"`)
	d.send(d.Port, "GET /approvals", "", approver...).want(200, id, `value="approve"`).lacks("echo unasked")
	decide(other).want(404)
	decide(requester).want(409, "may not decide")

	mark := d.Chat.Mark()
	decide(approver).want(200).lacks("someone else", "overriding")
	d.Await(mark, "PRIVATE")
	for _, page := range []string{"GET /approvals", "GET /approve/" + id} {
		d.send(d.Port, page, "", requester...).want(200, "PRIVATE")
		d.send(d.Port, page, "", approver...).want(200, "echo private").lacks("PRIVATE")
		d.send(d.Port, page, "", other...).lacks("echo private")
	}
}

func TestAStreamTellsOnlyOfOnesOwnAndEndsWithTheLogin(t *testing.T) {
	d := start(t, withLeaver)
	session, spare, unused := d.logInAs(leaver), d.logInAs(leaver), d.linkCode(leaver)
	stream := d.open("GET /events", session)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	next := func() string {
		for lines.Scan() {
			if event, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
				return event
			}
		}
		return "the end"
	}
	next() // each stream starts with a change
	d.ask("echo of someone else")
	if got := next(); got != "tick" {
		t.Errorf("another's request gave the event %q, want only the next tick", got)
	}
	d.Tell(leaver, "/run echo mine")
	for got := next(); got != "change"; got = next() {
		if got != "tick" {
			t.Fatalf("their own request gave %s", got)
		}
	}
	d.Reconfigure(withoutLeaver)
	_, err := io.Copy(io.Discard, stream.Body) // it ends, or the test's patience does
	d.Must(err)

	d.Reconfigure(withLeaver)
	d.send(d.Port, "GET /approvals", "", spare...).want(401)
	d.send(d.Port, "POST /login", "code="+unused, "Content-Type", form).want(403)
	d.call("GET /api/audit?kind=logout", "").want(200, "no longer admitted", d.Chat.User(leaver))
}

func TestATokenIsShownOnceAndStaysRevokedAfterARestore(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	kept, revoked := d.newToken("prometheus", "metrics"), d.newToken("auditor", "read")
	d.cli(1, "tokens create auditor --scope read", "already")
	d.cli(1, "tokens create x --scope write", "read or metrics")
	d.cli(1, "tokens create ../x --scope read", "a token's name")
	d.send(d.Port, "POST /login", "token="+revoked, "Content-Type", form).want(403, "cannot log in")
	backup := filepath.Join(d.Dir, "backup.db")
	d.cli(0, "backup "+backup)
	stored, err := os.ReadFile(backup)
	d.Must(err)
	shown := d.cli(0, "tokens list", "prometheus", "metrics") + d.cli(0, "tokens list --json") + d.cli(0, "audit export", "token_created")
	if all := string(stored) + shown + d.Daemon.Log(); strings.Contains(all, kept) || !strings.Contains(all, store.Digest(kept)) {
		t.Error("want the token's digest in the store, and the token nowhere")
	}

	d.cli(0, "tokens revoke auditor")
	d.cli(1, "tokens revoke auditor", "no token named")
	d.send(d.Port, "GET /api/status", "", bearer(revoked)...).want(403, "wrong")
	newer := d.newToken("dashboard", "read")
	d.Daemon.Stop()
	d.cli(0, "restore "+backup, "may have been revoked: auditor.")
	d.Start()
	for secret, want := range map[string]int{kept: 200, newer: 200, revoked: 403} {
		d.send(d.Port, "GET /metrics", "", bearer(secret)...).want(want)
	}
}
