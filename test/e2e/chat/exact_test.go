package chat_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/telegramsim"
)

// These tests hold that what runs is exactly what was asked and approved, and is still allowed when it starts.

// startWithVariables is [start] on Telegram, with a gateway.env.
func startWithVariables(t *testing.T, variables string, c rig.Config) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	setVariables(r, variables)
	r.Configure(c)
	r.Start()
	return r
}

func setVariables(r *rig.Rig, variables string) {
	r.Must(os.WriteFile(filepath.Join(filepath.Dir(r.Config), "gateway.env"), []byte(variables+"\n"), 0o600))
}

func callOf(r *rig.Rig, tool string, arguments map[string]any) modelsim.Reply {
	text, err := json.Marshal(arguments)
	r.Must(err)
	return modelsim.Reply{Calls: []modelsim.Call{{Name: tool, Arguments: string(text)}}}
}

func TestACommandThatHoldsASecretRunsAsWrittenOrIsRefused(t *testing.T) {
	t.Parallel()
	for name, ask := range map[string]func(*rig.Rig) int{
		"typed":               func(r *rig.Rig) int { return r.Tell(owner, "/run touch postgresql.conf") },
		"copied by the model": func(r *rig.Rig) int { return r.Tell(owner, "run touch postgresql.conf") },
		"the model's own": func(r *rig.Rig) int {
			once(r, modelsim.Run("touch postgresql.conf"))
			return r.Tell(owner, "make the file")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := startWithVariables(t, "DB_PASSWORD=postgres", rig.Config{Channel: solo})
			reply := r.AwaitPost(ask(r), "a result or a refusal", func(p sim.Post) bool {
				return strings.Contains(p.Text, "Exit code") || strings.Contains(p.Text, "secret")
			})
			want := "[]"
			if strings.Contains(reply.Text, "Exit code") {
				want = fmt.Sprint([]string{filepath.Join(r.Workdir, "postgresql.conf")})
			}
			if made, _ := filepath.Glob(filepath.Join(r.Workdir, "*.conf")); fmt.Sprint(made) != want {
				t.Errorf("the reply is %q, and the files are %q", reply.Text, made)
			}
		})
	}
}

func TestFileToolsKeepATokenThatTheModelCannotSee(t *testing.T) {
	const token = "token-0123456789abcdef"
	r := startWithVariables(t, "SHOP_TOKEN="+token, rig.Config{Channel: solo,
		Top: "agents: {default: {tools: [read_file, write_file, edit_file, copy_file, move_file]}}"})
	r.Must(os.WriteFile(filepath.Join(r.Workdir, "shop.ini"), []byte("port=80\nkey="+token+"\n"), 0o600))
	use := func(tool string, arguments map[string]any) (result string) {
		t.Helper()
		reply, results := callOf(r, tool, arguments), make(chan string, 1)
		r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
			if req.Last().Role == modelsim.User {
				return reply
			}
			results <- req.Last().Text
			return modelsim.Reply{Text: "done"}
		})
		r.Await(r.Tell(owner, "use "+tool), "done")
		return <-results
	}

	seen := use("read_file", map[string]any{"filepath": "shop.ini"})
	wantContains(t, "what the model read", seen, "port=80\nkey=[secret]")
	refusal := use("write_file", map[string]any{"filepath": "shop.ini", "content": strings.Replace(seen, "80", "81", 1)})
	wantContains(t, "the refusal", refusal, "secret")
	refusal = use("edit_file", map[string]any{"filepath": "shop.ini", "old_string": "port=80", "new_string": "port=81\nspare=[secret]"})
	wantContains(t, "the refusal", refusal, "secret")
	wantFile(t, r, "shop.ini", "port=80\nkey="+token+"\n")

	use("edit_file", map[string]any{"filepath": "shop.ini", "old_string": "port=80", "new_string": "port=81"})
	use("copy_file", map[string]any{"src": "shop.ini", "dst": "copy.ini"})
	use("move_file", map[string]any{"src": "copy.ini", "dst": "moved.ini"})
	wantFile(t, r, "shop.ini", "port=81\nkey="+token+"\n")
	wantFile(t, r, "moved.ini", "port=81\nkey="+token+"\n")
}

func TestAnApprovalDoesNotCoverAVariableThatChangedUnderItsCard(t *testing.T) {
	r := startWithVariables(t, "TARGET=staging-cluster", rig.Config{Channel: team, Top: "commands: {deploy: {run: 'echo ${TARGET} > ran'}}"})
	mark := r.Tell(mate, "/deploy")
	card := r.AwaitCard(mark, "> ran")
	setVariables(r, "TARGET=production-cluster")
	r.AwaitLog("config reloaded")
	r.Press(card, owner, "Approve")
	r.Await(mark, "🚫 Cancelled — not run")
	wantNoFile(t, r, "ran")

	mark = r.Tell(mate, "/deploy")
	r.Press(r.AwaitCard(mark, "> ran"), owner, "Approve")
	r.Await(mark, "Exit code 0")
	wantFile(t, r, "ran", "production-cluster\n")
}

func TestACallThatSaysLookOnlyWritesNothingWhateverLetsItRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]rig.Config{
		"an allow rule": {Channel: team, Top: `permissions: {allow: ["sort *"]}`},
		"auto-approval": {Channel: solo},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "telegram", c)
			r.Must(os.WriteFile(filepath.Join(r.Workdir, "in"), []byte("b\na\n"), 0o600))
			once(r, callOf(r, "execute_command", map[string]any{"command": "sort -o out in", "read_only": true}))
			r.Await(r.Tell(owner, "look"), "result: Exit code")
			wantNoFile(t, r, "out")
		})
	}
}

// slowToPrepare is a channel whose environment is ready only once "go" is released.
var slowToPrepare = team + "approval_timeout: 1h\nenvironment: {backend: local, setup: 'echo yes > started; " + waitFor("go") + "'}"

// approvedWhilePreparing has a command approved, and returns once its environment's setup is running.
func approvedWhilePreparing(t *testing.T) (r *rig.Rig, mark int) {
	r = start(t, "telegram", rig.Config{Channel: slowToPrepare})
	preparing := startedPipe(r)
	mark = r.Tell(mate, "/run echo once >> ran")
	r.Press(r.AwaitCard(mark, "echo once"), owner, "Approve")
	preparing()
	return r, mark
}

func TestADenyRuleThatIsLoadedDuringSetupStopsTheCommand(t *testing.T) {
	r, mark := approvedWhilePreparing(t)
	r.Reconfigure(rig.Config{Channel: slowToPrepare, Top: `permissions: {deny: ["echo once"]}`})
	release(r, "go")
	r.Await(mark, "🚫 Cancelled — not run")
	r.Await(mark, "deny rule")
	wantNoFile(t, r, "ran")
}

func TestACommandOutlivesAKillDuringSetup(t *testing.T) {
	r, mark := approvedWhilePreparing(t)
	r.Daemon.Kill()
	release(r, "go")
	r.Start()
	r.Await(mark, "Exit code 0")
	wantFile(t, r, "ran", "once\n")
	if posts := postsWith(r, "Outcome unknown"); len(posts) > 0 {
		t.Errorf("a command that was never sent is reported as %q", posts[0].Text)
	}
}

func TestAnApprovalLapsesAfterFifteenMinutes(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		age       time.Duration
		told, ran string
	}{
		{12 * time.Minute, "Exit code 0", "once\n"},
		{16 * time.Minute, "not run", ""},
	} {
		t.Run(tt.age.String(), func(t *testing.T) {
			r, mark := approvedWhilePreparing(t)
			r.Daemon.Kill()
			db, err := sql.Open("sqlite", filepath.Join(r.State, "gateway.db"))
			r.Must(err)
			_, err = db.Exec(`UPDATE requests SET body = json_replace(body, '$.decided', $1)`, time.Now().Add(-tt.age).Format(time.RFC3339))
			r.Must(err)
			r.Must(db.Close())

			release(r, "go")
			r.Start()
			r.Await(mark, tt.told)
			r.Await(r.Tell(mate, "hello"), "echo: hello")
			wantFile(t, r, "ran", tt.ran)
		})
	}
}

func TestTwoChannelsCommandsOfOneNameDoNotLockEachOther(t *testing.T) {
	t.Parallel()
	r, other := rig.New(t, telegramsim.New()), platforms["slack"]()
	t.Cleanup(other.Close)
	r.Configure(rig.Config{
		Channel: solo + "commands: {deploy: {ask: false, run: 'echo yes > started; " + waitFor("go") + "'}}",
		Others: "other:\n" + rig.Indent(strings.Join(other.Settings(), "\n")+"\nowner_user_id: "+other.User(owner)+
			"\ncommands: {deploy: {ask: false, run: expr 6 + 36}}", 1),
	})
	r.Start()
	r.AwaitLog("channel is connected", `"channel":"other"`)
	started := startedPipe(r)
	mark := r.Tell(owner, "/deploy")
	started()

	other.Say(sim.Message{From: other.User(owner), Text: "!deploy"})
	reply, err := other.Await(r.Context(), func(p sim.Post) bool {
		return strings.Contains(p.Text, "Exit code") || strings.Contains(p.Text, "already running")
	})
	r.Must(err)
	wantContains(t, "the other channel's reply", reply.Text, "42")
	release(r, "go")
	r.Await(mark, "Exit code 0")
}
