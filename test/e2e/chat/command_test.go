package chat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/telegramsim"
)

func wantGone(t *testing.T, pid string) {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(pid))
	if err != nil || !errors.Is(syscall.Kill(n, 0), syscall.ESRCH) {
		t.Errorf("process %q is still there", pid)
	}
}

func TestRunNeedsNoModelAndAnswersWithTheOutputAsPrinted(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: solo}, func(t *testing.T, r *rig.Rig) {
		reply := r.Await(r.Tell(owner, "!run ```\nprintf '%s\\n' '*a* <b> & _c_ @everyone' | cat; exit 3\n```"), "Exit code 3")
		wantContains(t, "the reply", strings.ReplaceAll(reply.Text, "\u200b", ""), "*a* <b> & _c_ @everyone")
		if reply.Pings || r.Model.Count() > 0 {
			t.Errorf("pings: %t; model requests: %d", reply.Pings, r.Model.Count())
		}
	})
}

func TestRunPointsOutSmartPunctuation(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Await(r.Tell(owner, "/run touch ran “my file”"), "curly")
	r.Await(r.Tell(owner, "/run touch ran —verbose"), "long dash")
	wantNoFile(t, r, "ran")
	r.Await(r.Tell(owner, `/run echo "it’s — fine"`), "it’s — fine", "Exit code 0")
}

func TestTimeOutEndsEverythingAndKeepsTheOutput(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo + "shell_timeout: 2"})
	once(r, modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command",
		Arguments: `{"timeout": 600, "command": "echo before; sleep 300 & echo $! > a; sleep 300 & echo $! > b; wait"}`}}})
	r.Await(r.Tell(owner, "go"), "result: Timed out after 2s", "before")
	wantGone(t, r.File("a"))
	wantGone(t, r.File("b"))
}

func TestCommandsHaveNoInputAndNoTerminal(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Await(r.Tell(owner, "/run cat; read answer; echo read=$?; tty"), "read=1", "not a tty")
}

func TestStopEndsARunningCommand(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	started := startedPipe(r)
	mark := r.Tell(owner, "run echo $$ > started; sleep 300")
	pid := started()
	r.Tell(owner, "/stop")
	r.Await(mark, "Ended early")
	wantGone(t, pid)
	r.Await(r.Tell(owner, "hello"), "echo: hello")
}

func TestFloodOfOutputGivesHeadTailAndAFile(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		if req.Last().Role == modelsim.User {
			return modelsim.Run("echo HEAD; head -c 500000000 /dev/zero | tr '\\0' x; echo TAIL; exit 7")
		}
		return modelsim.Reply{Text: "seen"}
	})
	mark := r.Tell(owner, "go")
	r.Await(mark, "seen")
	result := asked(r, "Exit code 7").Last().Text
	if len(result) > 17<<10 || !strings.Contains(result, "HEAD") || !strings.HasSuffix(result, "TAIL") || !strings.Contains(result, "cut") {
		t.Errorf("the model got %d bytes: %.200q", len(result), result)
	}
	_, path, _ := strings.Cut(result, "in the workspace as ")
	path, _, _ = strings.Cut(path, ". If it would help")
	file, err := os.Stat(filepath.Join(r.Workdir, path))
	r.Must(err)
	if n := file.Size(); n < 9<<20 || n > 10<<20 {
		t.Errorf("%s has %d bytes, want about 10 MiB", path, n)
	}
	if slices.ContainsFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.File != nil }) {
		t.Error("the model's output was uploaded unasked")
	}
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Daemon.PID())); err == nil {
		var peak int
		_, text, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(text, &peak); err != nil || peak > 450<<10 { // the race detector multiplies it
			t.Errorf("the daemon's memory peaked at %d KiB (%v)", peak, err)
		}
	}
}

func TestSecretsReachNeitherCommandNorModelNorChatNorStore(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	token := r.Chat.Connection().Token.Reveal()
	for _, flag := range []string{"", "--unconfined "} {
		mark := r.Tell(owner, fmt.Sprintf("/run %senv; cat %s; echo end", flag, r.Config))
		r.Press(r.AwaitCard(mark, "env; cat"), owner, "Approve")
		reply := r.Await(mark, "Exit code 0").Text
		if read := strings.Contains(reply, "allow_shell"); read != (flag != "") || strings.Contains(reply, "OPENAI") {
			t.Errorf("with flag %q the reply is %q", flag, reply)
		}
	}
	r.Await(r.Tell(owner, "my token is "+token), "echo: my token is")
	r.Daemon.Stop()

	seen := r.Daemon.Log()
	for _, p := range r.Chat.Posts() {
		seen += p.Text
	}
	for _, req := range r.Model.Requests() {
		seen += string(req.Body)
	}
	for _, secret := range []string{token, rig.ModelKey} {
		if strings.Contains(seen, secret) {
			t.Errorf("%s is in the log, the chat or a model request", secret)
		}
		wantNotStored(t, r, secret)
	}
}

func TestSandboxRefusalNamesItsRemediesAndUnconfinedAlwaysAsks(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: `permissions: {allow: ["touch *"]}`})
	outside := filepath.Join(r.Home, "outside")
	r.Await(r.Tell(owner, "/run touch "+outside), "Exit code 1", "does not let commands write to "+r.Home, "sandbox.write")

	mark := r.Tell(owner, "/run --unconfined touch "+outside)
	card := r.AwaitCard(mark, "UNCONFINED")
	if _, ok := card.Button("Approve for 1 h"); ok {
		t.Error("an unconfined command's card offers a grant")
	}
	r.Press(card, owner, "Approve")
	r.Await(mark, "Exit code 0")
	_, err := os.Stat(outside)
	r.Must(err)

	r.Reconfigure(rig.Config{Channel: solo, Top: "sandbox: {escalate: false}"})
	r.Await(r.Tell(owner, "/run --unconfined true"), "Not allowed", "escalate")
}

func TestRulesRunAskAndRefuse(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: `permissions: {allow: ["echo *"], ask: ["touch *"], deny: ["mkdir *"]}`})
	r.Await(r.Tell(mate, "/run echo allowed"), "allowed", "Exit code 0")
	r.AwaitCard(r.Tell(mate, "/run echo redirected > ran"), "redirected")
	r.Await(r.Tell(owner, "run env mkdir ran"), `result: Not allowed: it matches the deny rule "mkdir *"`)
	r.AwaitCard(r.Tell(owner, "/run touch ran"), "touch ran")
	wantNoFile(t, r, "ran")
}

func TestLookOnlyCallRunsUnaskedAndChangesNothing(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team + "auto_approve_readonly: true"})
	r.Must(os.WriteFile(filepath.Join(r.Workdir, "notes"), []byte("legible\n"), 0o600))
	once(r, modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: `{"read_only": true, "command": "cat notes; touch ran"}`}}})
	r.Await(r.Tell(mate, "look"), "result: Exit code 1", "legible")
	wantNoFile(t, r, "ran")
}

func TestNamedCommands(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\"]", Top: `
commands:
  greet: {run: 'printf "<%s>" "$@"', ask: false}
  deploy: {run: 'echo "$1" > started; ` + waitFor("go") + `', users: ["$U0", "$U1"], ask: false}
  private: {run: "touch ran", users: ["$U0"]}`})
	r.Await(r.Tell(mate, `/greet 'two words' '$(touch ran)' ';'`), "<two words><$(touch ran)><;>")
	once(r, modelsim.Reply{Calls: []modelsim.Call{{Name: "greet", Arguments: `{"args": ["from the model"]}`}}})
	r.Await(r.Tell(mate, "greet someone"), "result:", "<from the model>")
	r.Await(r.Tell(mate, "/private"), "only "+called(r, owner)+" can run")
	r.Await(r.Tell(mate, "/run true"), "The shell is off")
	wantNoFile(t, r, "ran")

	started := startedPipe(r)
	mark := r.Tell(mate, "/deploy v2")
	wantContains(t, "the argument", started(), "v2")
	r.Await(r.Tell(owner, "/deploy v3"), "already running")
	release(r, "go")
	r.Await(mark, "Exit code 0")

	mark = r.Tell(owner, "/private")
	r.Press(r.AwaitCard(mark, "touch ran"), owner, "Approve")
	r.Await(mark, "Exit code 0")
}

func TestCommandsRunInTheChannelsEnvironment(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team + `environment: {backend: local, env: {GREETING: hello}, setup: "echo prepared > note"}`})
	mark := r.Tell(owner, "/run echo $GREETING; cat note")
	r.Press(r.AwaitCard(mark, "environment: local"), owner, "Approve")
	r.Await(mark, "being prepared")
	r.Await(mark, "hello\nprepared", "Exit code 0")

	r.Reconfigure(rig.Config{Channel: solo + `environment: {backend: local, setup: "echo broken; false"}`})
	r.Await(r.Tell(owner, "/run touch ran"), "Not run", "broken")
	wantNoFile(t, r, "ran")
}

func TestANamedCommandsSecretReachesOnlyItsShell(t *testing.T) {
	t.Parallel()
	const secret = "deploy-secret-0123456789"
	r := rig.New(t, platforms["telegram"]())
	r.Env = append(r.Env, "DEPLOY_TOKEN="+secret)
	r.Configure(rig.Config{Channel: team, Top: "commands: {deploy: {run: 'echo ${DEPLOY_TOKEN} > used'}}"})
	r.Start()
	mark := r.Tell(mate, "/deploy")
	r.Press(r.AwaitCard(mark, "> used"), owner, "Approve")
	r.Await(mark, "Exit code 0")
	r.Daemon.Stop()

	wantFile(t, r, "used", secret+"\n")
	wantNotStored(t, r, secret)
	if posts := postsWith(r, secret); len(posts) > 0 {
		t.Errorf("the chat has %+v", posts)
	}
}

func TestACommandThatLostMarksToFormattingDoesNotRun(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	// This is what arrives when someone types: /run touch __init__
	r.Chat.(*telegramsim.Server).Push("message", json.RawMessage(fmt.Sprintf(`{"message_id":1,"from":{"id":%[1]s},"chat":{"id":%[1]s,"type":"private"},
		"text":"/run touch init","entities":[{"type":"italic","offset":11,"length":4}]}`, r.Chat.User(owner))))
	r.Await(0, "code block")
	wantNoFile(t, r, "init")
}
