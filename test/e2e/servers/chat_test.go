package servers

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/sshdtest"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

const owner, mate = 0, 1

// farm is a daemon with servers, web-1 and so on, each behind the real sshd and a relay that a test can cut.
type farm struct {
	*rig.Rig
	machines []*sshdtest.Server
	relays   []*sshdtest.Relay
}

// newFarm makes a server for each of nodeFiles. keys go in each server's entry, and top in the config.
func newFarm(t *testing.T, keys, top string, nodeFiles ...string) *farm {
	t.Parallel()
	boxsim.Need(t, "a kernel that can filter connections", local.CannotIntercept())
	f := &farm{Rig: rig.New(t, telegramsim.New())}
	c := rig.Config{Channel: "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\"]\nallow_shell: true\nauto_approve_readonly: true"}
	f.Configure(c)
	key, _ := f.CLI("servers", "key")
	c.Top = top + "\nservers:\n"
	for i, file := range nodeFiles {
		s := sshdtest.Start(t, sshdtest.Options{})
		f.Must(s.WriteFile("work/name", fmt.Sprintln("web", i+1)))
		file = fmt.Sprintf("gateway: {workspace: %s/work}\n%s\n", s.Home(), file)
		f.Must(s.InstallNode(sshdtest.Node{Binary: f.Binary, PublicKey: strings.TrimSpace(key), File: file}))
		f.machines, f.relays = append(f.machines, s), append(f.relays, s.Relay(t))
		c.Top += fmt.Sprintf("  web-%d: {ssh: %q, host_key: %q, tags: [web], %s}\n", i+1, f.relays[i].Login(), s.HostKey(), keys)
	}
	f.Configure(c)
	f.Start()
	return f
}

// approve has the mate say something, and the owner approve its card.
func (f *farm) approve(text, onCard string) (mark int) {
	f.T.Helper()
	mark = f.Tell(mate, text)
	f.Press(f.AwaitCard(mark, onCard), owner, "Approve")
	return mark
}

// file returns the text of a file in a server's workspace, or "".
func (f *farm) file(server int, name string) string {
	text, _ := os.ReadFile(filepath.Join(f.machines[server-1].Home(), "work", name))
	return string(text)
}

func (f *farm) awaitFile(server int, name string) {
	wait.Until(f.T, "the command has begun", func() bool { return f.file(server, name) != "" })
}

func (f *farm) wantAudit(fragments ...string) {
	f.T.Helper()
	audit, _ := f.CLI("audit", "export")
	for _, want := range fragments {
		if !strings.Contains(audit, want) {
			f.T.Errorf("the audit log lacks %s:\n%s", want, audit)
		}
	}
}

func TestOneCardCoversManyServersAndTheOddOneStandsOut(t *testing.T) {
	f := newFarm(t, "", "", "", "", "", "permissions: {deny: [\"grep *\"]}\nsandbox: {network: false}")
	f.Await(f.Tell(mate, "/servers"), "web-1, web-2, web-3, web-4", "tagged web")
	f.Await(f.Tell(mate, "/run --on wbe uptime"), `Not run: there is no server or tag "wbe"; use one of: web,`)

	mark := f.Tell(owner, "/run --on web ! grep 2 name")
	card := f.AwaitCard(mark, "# on: web-1, web-2, web-3, web-4")
	f.Await(mark, "4 servers", "web-1, web-2, web-3: sandboxed, network by approval", "web-4: sandboxed, no network")
	f.Press(card, owner, "Approve")
	f.Await(mark, "web-2: exit code 1\n  web 2\nweb-4: refused", "grep *", "web-1, web-3: exit code 0", "On 4 servers: 2 done, 1 refused, 1 failed.")
	f.wantAudit(`{"server":"web-2","state":"failed"`, `{"server":"web-4","state":"refused"`, `{"server":"web-3","state":"done"`)
	holds(t, send(f.Rig, http.MethodGet, "/metrics", controlToken(f.Rig)), `gateway_server_runs_total{outcome="done"} 2`,
		`gateway_server_runs_total{outcome="failed"} 1`, `gateway_server_runs_total{outcome="refused"} 1`)

	mark = f.approve("/run --rolling --on web-1, web-2,web-3 echo ran >rolled; ! grep -q 2 name", "one server at a time")
	f.Await(mark, "web-3: not started: it was rolling, and stopped at web-2")
	if f.file(1, "rolled") == "" || f.file(3, "rolled") != "" {
		t.Error("the roll must reach the first server, and not the third")
	}

	mark = f.approve("/run --unconfined --on web-1 id", "will refuse it")
	f.Await(mark, "On web-1: refused", "escalate")
	f.Await(f.Tell(owner, "/run cat "+filepath.Join(f.State, "ssh_key")), "Permission denied")
}

func TestAModelLooksAroundUnaskedAndOneTapCoversItsTask(t *testing.T) {
	f := newFarm(t, `users: ["$U1"]`, "", "", "")
	steps := []string{
		`{"command": "cat name; touch looked", "on": ["web"], "read_only": true}`,
		`{"command": "echo one >log", "on": ["web"]}`,
		`{"command": "echo two >>log; cat log", "on": ["web-2"]}`,
	}
	f.Model.Handle(func(_ context.Context, q modelsim.Request) modelsim.Reply {
		if !strings.Contains(q.System, "web-1 (web), web-2 (web)") {
			return modelsim.Reply{Text: "I know of no server"}
		}
		if step := len(q.Messages) / 2; step < len(steps) {
			return modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: steps[step]}}}
		}
		return modelsim.Reply{Text: "first: " + q.Messages[2].Text + "\nlast: " + q.Last().Text}
	})
	f.Await(f.Tell(owner, "hello"), "I know of no server")
	f.Await(f.Tell(owner, "/run --on web id"), "not among the users of the server web-1")

	for user, want := range map[int]string{owner: "DENY: the requester is not among the users", mate: "Servers: web-1, web-2"} {
		if out, _ := f.CLI("explain", "--channel", "chat", "--user", f.Chat.User(user), "--on", "web", "--", "id"); !strings.Contains(out, want) {
			t.Errorf("explain lacks %q:\n%s", want, out)
		}
	}

	mark := f.Tell(mate, "fix them")
	f.Press(f.AwaitCard(mark, "echo one"), owner, "Approve task")
	f.Await(mark, "first:", "web 1", "web 2", "Permission denied", "last: On web-2: exit code 0.\none\ntwo")
}

func TestAHostGetsOneCardForAllTheServers(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "welcome") }))
	defer site.Close()
	host := site.Listener.Addr().String()
	// What the gateway's own commands may reach says nothing about a server's.
	f := newFarm(t, "", fmt.Sprintf("sandbox: {hosts: [%q]}", host), "", "", fmt.Sprintf("sandbox: {hosts: [%q]}", host))
	f.Await(f.approve("/run --on web-3 curl -sS "+host, "curl"), "welcome", "On web-3: exit code 0")

	mark := f.approve("/run --on web curl -sS "+host, "curl")
	card := f.AwaitCard(mark, "connect to "+host)
	f.Await(mark, "in the server's own file")
	f.Press(card, owner, "Approve")
	f.Await(mark, "welcome", "On web-1, web-2, web-3: exit code 0")
	f.wantAudit(`"reached":["` + host + `"]`)
}

func TestNamedCommandsRunOnServers(t *testing.T) {
	const token = "a-long-scratch-token"
	f := newFarm(t, "", `
commands:
  greet: {on: web, run: 'echo "$1 from $GATEWAY_REQUESTER, $TOKEN"', cwd: /usr, env: {TOKEN: `+token+`}}
  restart: {on: web, unconfined: true}`,
		`commands: {restart: {run: 'echo "restarted $1"; grep NoNewPrivs /proc/self/status', unconfined: true, cwd: /, params: [{name: unit, choices: [app]}]}}`, "")
	f.Await(f.approve("/greet hi", "# on: web-1, web-2"), "hi from "+f.Chat.User(mate)+", [secret]", "On web-1, web-2: exit code 0")
	f.Await(f.approve("/restart app", "web-2: will refuse it"), "web-2: refused", "web-1: exit code 0\n  restarted app\n  NoNewPrivs:\t0")
	f.Await(f.approve("/restart db", "UNCONFINED"), "web-1: refused", "must be one of: app")
}

func TestAJobOnServersCanBeWatchedAndStopped(t *testing.T) {
	f := newFarm(t, "", "", "", "")
	mark := f.approve("/run --background --on web cat name; grep -q 1 name || sleep 300", "Background job")
	id := rig.RequestID(f.Await(mark, "Started in the background").Text)
	wait.Until(t, "its output is shared", func() bool {
		out, _ := f.CLI("jobs", "tail", id)
		return strings.Contains(out, "1 of 2 servers have ended; 1 running\nweb-2: web 2")
	})
	f.Await(f.Tell(mate, "/stop "+id), "web-2: ended early: someone stopped it", "web-1: exit code 0")
}

func TestNoServerIsSentACommandTwice(t *testing.T) {
	f := newFarm(t, "", "", "", "", "")
	const script = "echo $$ >>FILE; grep -q 1 name || sleep 300"
	gone := func(pid string) func() bool {
		return func() bool { _, err := os.Stat("/proc/" + strings.TrimSpace(pid)); return err != nil }
	}

	mark := f.approve("/run --on web-1,web-2 "+strings.ReplaceAll(script, "FILE", "cut"), "sleep")
	f.awaitFile(2, "cut")
	f.relays[1].Cut()
	f.Await(mark, "web-2: outcome unknown", "1 done, 1 unknown", "will not run it again")
	wait.Until(t, "the command ends with its connection", gone(f.file(2, "cut")))

	mark = f.approve("/run --rolling --on web "+strings.ReplaceAll(script, "FILE", "killed"), "sleep")
	f.awaitFile(2, "killed")
	f.Daemon.Kill()
	f.Start()
	f.Await(mark, "Each server as it stood", "web-1: exit code 0", "web-2: outcome unknown", "web-3: not started")
	wait.Until(t, "the command ends with the daemon", gone(f.file(2, "killed")))
	if got := f.file(1, "cut") + f.file(2, "cut") + f.file(1, "killed") + f.file(2, "killed") + f.file(3, "killed"); strings.Count(got, "\n") != 4 {
		t.Errorf("the commands left %q, want four runs", got)
	}
}

func TestSchedulesHooksAndTheTerminalReachServers(t *testing.T) {
	const token = "a-long-scratch-token"
	f := newFarm(t, `users: [operator, "hook:ci", "schedule:often"]`, `
permissions: {allow: ["echo *"]}
commands: {who: {on: web, run: printenv GATEWAY_REQUESTER, ask: false}}
hooks: [{path: ci, auth: `+token+`, deliver_to: "chat:$G0", command: who}]
schedules: [{name: often, cron: "@every 1s", channel: chat, chat: "$G1", command: --on web-2 echo scheduled}]`, "", "")
	f.Await(0, "scheduled", "On web-2: exit code 0")
	send(f.Rig, http.MethodPost, "/hooks/ci", token)
	f.Await(0, "hook:ci", "On web-1, web-2: exit code 0")
	out, _ := f.CLI("run", "--config", f.Config, "/run --on web echo typed")
	holds(t, out, "typed\n", "On web-1, web-2: exit code 0")
	out, _ = f.CLI("explain", "--channel", "chat", "--user", "schedule:often", "--on", "web", "--", "echo", "hi")
	holds(t, out, "RUN: it matches the allow rule")
}

func TestAServerThatHangsHoldsUpNoOther(t *testing.T) {
	f := newFarm(t, `users: ["$U1"]`, `permissions: {allow: ["cp *"]}`, "", "")
	f.relays[0].Freeze()
	mark := f.Tell(mate, "/run --on web cp name copy")
	f.awaitFile(2, "copy")
	f.Tell(mate, "/stop")
	f.Await(mark, "web-1: not started: someone stopped it")
}
