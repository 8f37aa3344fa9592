package control_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gateway/internal/web"
	"gateway/test/rig"
)

func TestPairingLeadsFromAStrangersMessageToOwner(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: "allow_shell: true\nauto_approve_shell: false"})
	d.cli(0, "pair list", "Nobody is paired")
	mark := d.Tell(stranger, "hello")
	_, line, _ := strings.Cut(d.Await(mark, "gateway pair approve", "--owner").Text, "gateway ")
	code, who := strings.Fields(line)[2], d.Chat.User(stranger)
	d.cli(0, "pair list", code, who)
	d.cli(1, "pair approve AAAAAAAA", "no such pairing code")
	d.call("POST /api/pairing/approve", `{"code":""}`).want(404)
	d.call("POST /api/pairing/approve", `{"code":"`+code+`","channel":"console"}`).want(404)

	d.cli(0, line, who, "as its owner")
	if told := d.Await(mark, "You are in, as the owner"); told.Chat != d.Chat.DM(who) {
		t.Errorf("the welcome went to %s", told.Chat)
	}
	d.cli(1, line, "no such pairing code")
	d.cli(0, "pair list", "owner since")
	mark = d.Tell(stranger, "/run echo ran >> log")
	d.Press(d.AwaitCard(mark, "echo ran"), stranger, "Approve")
	d.Await(mark, "Exit code 0")

	d.cli(0, "pair revoke chat "+who, "no longer paired")
	d.cli(1, "pair revoke chat "+who, "is not paired")
	d.Await(d.Tell(stranger, "/run echo again >> log"), "I do not know you")
	d.cli(0, "audit list", "paired", "unpaired", "the owner")
	d.wantFile("log", "ran\n")
}

func TestPairingMakesNoSecondOwner(t *testing.T) {
	d := start(t, rig.Config{Channel: team + "unknown_user_policy: pair"})
	d.pair(stranger, "--owner")
	if paired := parse[web.Pairings](t, d.cli(0, "pair list --json")).Paired; len(paired) != 1 || paired[0].Owner {
		t.Errorf("paired are %+v, want one who is not the owner", paired)
	}
}

func TestGrantsAreListedAndRevoked(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	const command = "echo ran >> log"
	grant := func() {
		mark := d.Chat.Mark()
		d.cli(0, "approvals approve --hour "+d.ask(command))
		d.Await(mark, "Exit code 0")
	}
	grant()
	d.Await(d.Tell(mate, "/run "+command), "Exit code 0")
	d.cli(0, "grants list", command, d.Chat.User(mate))
	d.call("GET /api/approval/allow-list", "").want(200, `"allow_list":[]`, `"tool_name":"execute_command"`, `"arg_signature":"echo ran`)
	d.call("DELETE /api/approval/allow-list", `{}`).want(400)
	d.call("DELETE /api/approval/allow-list", `{"tool_name":"execute_command","agent_id":"another"}`).want(404)

	id := parse[[]web.Grant](t, d.cli(0, "grants list --json"))[0].ID
	d.cli(0, "grants revoke "+id)
	d.cli(1, "grants revoke "+id, "no such grant")
	grant()
	d.call("DELETE /api/approval/allow-list", `{"tool_name":"execute_command"}`).want(200, `"removed":["grt-`)
	d.cli(0, "grants list", "No grant")
	d.ask(command)
	d.wantFile("log", "ran\nran\nran\n")
}

func TestStatusChannelsAndMetrics(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	mark := d.Chat.Mark()
	d.cli(0, "approvals approve "+d.ask("true"))
	d.Await(mark, "Exit code 0")
	d.ask("false")
	d.cli(0, "status", "chat (telegram): connected", "1 awaiting approval", "loopback only", "gateway; asks in the queue", fmt.Sprint("http://127.0.0.1:", d.Port))
	d.call("GET /metrics", "").want(200, `gateway_approvals_total{outcome="approved"} 1`, `gateway_queue_depth{queue="approvals"} 1`,
		`gateway_adapter_connected{channel="chat"} 1`, "gateway_commands_total{", "gateway_approval_wait_seconds_count 1")

	d.cli(0, "channels pause chat", "is paused")
	d.call("GET /metrics", "").want(200, `gateway_adapter_connected{channel="chat"} 0`)
	mark = d.Tell(owner, "/whoami")
	d.cli(0, "channels resume chat")
	d.Await(mark, d.Chat.User(owner))
	connections := d.Chat.Connections()
	d.cli(0, "channels reconnect chat")
	_, err := d.Chat.AwaitConnected(d.Context(), connections+1)
	d.Must(err)
	d.cli(1, "channels pause slack", `no channel named "slack"`)
}

func TestCommandLineNeedsOnlyTheStateAndNeverCreatesIt(t *testing.T) {
	t.Parallel()
	d := daemon{rig.New(t, nil)}
	deep := filepath.Join(d.Dir, strings.Repeat("deep/", 30), "state")
	d.Configure(rig.Config{Gateway: "auth_token: ${ONLY_THE_SERVICE_HAS_THIS}\nstate_dir: " + deep})
	plain := slices.Clone(d.Env)
	for _, line := range []string{"status", "approvals list", "pair approve AAAAAAAA", "grants list", "audit verify", "channels pause x", "console"} {
		d.cli(1, line, "no gateway is running", "gateway start")
	}
	if _, err := os.Stat(filepath.Join(d.Dir, "deep")); err == nil {
		t.Error("the command line created the state folder")
	}

	d.Env = append(d.Env, "ONLY_THE_SERVICE_HAS_THIS="+token)
	d.Start()
	d.Daemon.Kill()
	d.cli(1, "status", "no gateway is running")
	d.Start()
	d.Env = plain
	d.Must(d.WriteConfig(d.read(d.Config) + "channels: [half"))
	d.Daemon.Signal(syscall.SIGHUP)
	d.AwaitLog("reload failed")
	d.cli(0, "status", "the old config is still serving")
	if d.Daemon.Stop(); slices.ContainsFunc([]string{d.read(filepath.Join(deep, web.TokenName)), d.Daemon.Log()}, func(s string) bool { return strings.Contains(s, token) }) {
		t.Error("the configured token was written down")
	}
	if _, err := os.Lstat(filepath.Join(deep, web.SocketName)); err == nil {
		t.Error("the socket outlived the daemon")
	}
}

func TestPortInUseStopsTheStart(t *testing.T) {
	t.Parallel()
	d := prepare(t, rig.Config{Channel: team})
	taken, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", d.Port))
	d.Must(err)
	defer taken.Close()
	d.cli(1, "start", "cannot listen on "+taken.Addr().String(), "address already in use", "gateway.port")
}

func TestReadyFailsWhileTheStoreIsLockedAndHeals(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	db := d.database()
	d.exec(db, "BEGIN IMMEDIATE")
	d.call("POST /api/console/link", "").want(503)
	d.send(d.Port, "GET /ready", "").want(503, `"ready":false`, `"failing":["store"]`)
	d.send(d.Port, "GET /live", "").want(200)
	d.cli(0, "status", "NOT READY")
	d.exec(db, "ROLLBACK")
	d.send(d.Port, "GET /ready", "").want(200)
}

func TestBackupRouteStreamsADatabase(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: queue})
	id := d.ask("true")
	if copied := d.call("GET /api/backup", "").want(200, id); !strings.HasPrefix(copied.body, "SQLite format 3") {
		t.Errorf("the backup starts with %.20q", copied.body)
	}
}
