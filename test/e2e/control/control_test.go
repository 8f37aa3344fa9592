// Package control_test drives the built binary through its control API, its
// command line, and the approval back ends that lie outside chat.
package control_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"gateway/test/rig"
	"gateway/test/sim/telegramsim"
)

const owner, mate, stranger = 0, 1, 2

const (
	token     = "the-control-token-of-this-test"
	withToken = "auth_token: " + token + "\n"
	team      = "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\"]\nallow_shell: true\nauto_approve_shell: false\n"
	queue     = team + "approval_mode: gateway\n"
)

// daemon is a rig that can also be called over HTTP.
type daemon struct{ *rig.Rig }

func prepare(t testing.TB, c rig.Config) daemon {
	t.Helper()
	d := daemon{rig.New(t, telegramsim.New())}
	d.Configure(c)
	return d
}

func start(t *testing.T, c rig.Config) daemon {
	t.Helper()
	t.Parallel()
	d := prepare(t, c)
	d.Start()
	return d
}

// ask has the teammate run a command, and returns its request's id.
func (d daemon) ask(command string) string {
	d.T.Helper()
	return rig.RequestID(d.Await(d.Tell(mate, "/run "+command), "Waiting", "apr-").Text)
}

// answer is a response, read to its end.
type answer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   string
}

// send makes a request such as "GET /health". Headers are names and values in turn.
func (d daemon) send(port int, route, body string, headers ...string) answer {
	d.T.Helper()
	a, err := d.try(port, route, body, headers...)
	d.Must(err)
	return a
}

func (d daemon) try(port int, route, body string, headers ...string) (answer, error) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(d.T.Context(), method, fmt.Sprintf("http://127.0.0.1:%d%s", port, path), strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return answer{d.T, fmt.Sprintf("%s %.80s %q", route, body, headers), resp.StatusCode, resp.Header, string(data)}, err
}

func bearer(token string, more ...string) []string {
	return append([]string{"Authorization", "Bearer " + token}, more...)
}

// call makes a request of the control listener, with the token.
func (d daemon) call(route, body string, headers ...string) answer {
	d.T.Helper()
	return d.send(d.Port, route, body, bearer(token, headers...)...)
}

func (a answer) want(status int, fragments ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Errorf("%s answered %d, want %d: %.300s", a.what, a.status, status, a.body)
	}
	wantAll(a.t, a.what, a.body, fragments...)
	return a
}

// cli runs a subcommand, and checks its exit code and what it prints.
func (d daemon) cli(code int, line string, fragments ...string) string {
	d.T.Helper()
	out, got := d.CLI(strings.Fields(line)...)
	if got != code {
		d.T.Errorf("gateway %s exited with %d, want %d: %s", line, got, code, out)
	}
	wantAll(d.T, "gateway "+line, out, fragments...)
	return out
}

func wantAll(t testing.TB, what, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("%s gave %.2000q, want it to hold %q", what, got, fragment)
		}
	}
}

func (d daemon) wantFile(name, want string) {
	d.T.Helper()
	if got := d.File(name); got != want {
		d.T.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func parse[T any](t testing.TB, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %.300q", err, text)
	}
	return v
}

func (d daemon) freePort() int {
	d.T.Helper()
	port, err := rig.FreePort()
	d.Must(err)
	return port
}

// database opens the daemon's SQLite file behind its back.
func (d daemon) database() *sql.DB {
	d.T.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(d.State, "gateway.db")+"?_pragma=busy_timeout(30000)")
	d.Must(err)
	db.SetMaxOpenConns(1)
	d.T.Cleanup(func() { db.Close() })
	return db
}

func (d daemon) exec(db *sql.DB, statement string) {
	d.T.Helper()
	_, err := db.Exec(statement)
	d.Must(err)
}

func (d daemon) read(path string) string {
	d.T.Helper()
	data, err := os.ReadFile(path)
	d.Must(err)
	return string(data)
}
