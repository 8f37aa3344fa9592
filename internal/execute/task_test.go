package execute

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/store"
)

const taskConfig = `
agent: {tools: [write_file, edit_file, copy_file, delete_file, read_file]}
permissions: {ask: ["git push *"]}
commands: {deploy: {run: ./deploy}}
`

type arguments map[string]any

// task is one turn of a model, on behalf of the mate.
type task struct {
	f     *fixture
	turn  int64
	calls int
	first *call
}

func (f *fixture) newTask() *task {
	row := store.Turn{Channel: "chat", Key: time.Now().String(), Sender: mate, State: store.Waiting}
	must(f.t, f.store.Write(f.t.Context(), func(tx *store.Tx) error { return tx.Accept(&row) }))
	return &task{f: f, turn: row.ID}
}

// approvedTask returns a task whose first command was approved with `Approve task`, and has run.
func (f *fixture) approvedTask() *task {
	f.t.Helper()
	k := f.newTask()
	k.first = k.command("git status")
	must(f.t, k.first.waits().decide(channels.ApproveTask))
	k.first.runs()
	k.first.Request = k.first.stored()
	return k
}

func (k *task) call(tool string, a arguments) *call {
	c := k.f.call(mate, "chat", tool, a)
	c.Turn, c.Index, c.ByModel = k.turn, k.calls, true
	k.calls++
	return c
}

func (k *task) command(script string) *call {
	return k.call(agent.ExecuteCommand, arguments{"command": script})
}

func (k *task) approval() approval.Request {
	r, err := k.f.store.Read(k.f.t.Context()).Request(k.first.Request.ID)
	must(k.f.t, err)
	return r
}

func newTaskFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.load(taskConfig, "")
	f.write("work/.env", "KEY=1\nOTHER=2\n")
	f.write("work/cart.py", "a = 1\ntotal = a - b\nprint(total)\n")
	return f
}

func TestOneApprovalCoversATasksCommandsAndFileChanges(t *testing.T) {
	f := newTaskFixture(t)
	k := f.approvedTask()
	k.command("make test").runs()
	edit := k.call("edit_file", arguments{"filepath": "cart.py", "old_string": "a - b", "new_string": "a + b"})
	edit.runs()
	f.hasRun("git status", "make test")

	task := k.approval()
	card := approval.Card(&task)
	if edit.stored().Under != task.ID || !strings.HasSuffix(card.Log, "\nmake test\nEdit cart.py") || card.Buttons[0] != channels.Stop {
		t.Errorf("the edit ran under %q, and the card is %+v", edit.stored().Under, card)
	}
	f.newTask().command("make test").waits()
}

func TestWhatATaskNeverCovers(t *testing.T) {
	for name, tt := range map[string]struct {
		tool string
		with arguments
	}{
		"an unconfined command":       {agent.ExecuteCommand, arguments{"command": "make", "unconfined": true}},
		"a named command":             {"deploy", arguments{}},
		"a match of an ask rule":      {agent.ExecuteCommand, arguments{"command": "git -C shop push origin"}},
		"what does not parse":         {agent.ExecuteCommand, arguments{"command": "echo 'open"}},
		"reading a file of secrets":   {"read_file", arguments{"filepath": ".env"}},
		"writing one":                 {"write_file", arguments{"filepath": ".env", "content": "x"}},
		"copying one":                 {"copy_file", arguments{"src": ".env", "dst": "notes"}},
		"a command that names one":    {agent.ExecuteCommand, arguments{"command": "base64 <shop/.env"}},
		"a glob that matches one":     {agent.ExecuteCommand, arguments{"command": "cat .e*"}},
		"such a glob after a cd":      {agent.ExecuteCommand, arguments{"command": "cd shop && cat ../.[!a]n'v'"}},
		"braces that spell one":       {agent.ExecuteCommand, arguments{"command": "cat {.env,cart.py}"}},
		"more words than are checked": {agent.ExecuteCommand, arguments{"command": "cat {1..99999}"}},
		"a word of endless braces":    {agent.ExecuteCommand, arguments{"command": "cat " + strings.Repeat("{,}", 5000)}},
		"a tool that asks for itself": {"unknown", arguments{}},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTaskFixture(t).approvedTask()
			var c *call
			if tt.tool == "unknown" { // as an MCP or Python tool is, and send_file
				c = k.call("delete_file", arguments{"filepath": "cart.py"})
				c.Tool.Preview = nil
			} else {
				c = k.call(tt.tool, tt.with)
			}
			if r := c.waits().stored(); r.Task != nil || !errors.Is(c.decide(channels.ApproveTask), approval.ErrNoGrant) {
				t.Errorf("its card offers a task: %+v", r.Task)
			}
		})
	}
}

func TestATaskCoversGlobsThatMatchNoFileOfSecrets(t *testing.T) {
	k := newTaskFixture(t).approvedTask()
	for _, script := range []string{
		"wc -l *", "grep '.*' *.py", `sed "s/=.*//" cart.py`, "touch {a,b}{1..99}",
		"cat >a.js <<END\n" + strings.Repeat("f({a,b})\n", 99) + "END",
	} {
		k.command(script).runs()
	}
}

func TestAGlobIsMatchedWhereAnEnvironmentHasTheWorkspace(t *testing.T) {
	f := newTaskFixture(t)
	f.load(taskConfig+"environment: {backend: docker, working_dir: /app}", "")
	k := f.approvedTask()
	k.command("cat /app/*").runs()
	k.command("cat .e*").waits()
	k.command("cat /app/.e*").waits()
	k.call(agent.ExecuteCommand, arguments{"command": "cat ../.e*", "cwd": "/app/shop"}).waits()
}

func TestAFileFromAnotherChatTakesAPerson(t *testing.T) {
	f := newTaskFixture(t)
	attach := func(chat string) string {
		row := store.Turn{Channel: "chat", Key: chat, Sender: chat, State: store.Done}
		must(t, f.store.Write(t.Context(), func(tx *store.Tx) error {
			conversation, err := tx.Enter(store.Place{Channel: "chat", Chat: chat}, time.Now())
			row.Conversation = conversation.ID
			return errors.Join(err, tx.Accept(&row))
		}))
		folder := fmt.Sprint("chat-attachments/", row.ID)
		must(t, os.MkdirAll(f.path("work/"+folder), 0o755))
		f.write("work/"+folder+"/pay.csv", "of "+chat)
		return folder
	}
	own, theirs := attach(mate), attach(owner)
	must(t, os.Symlink(theirs, f.path("work/link")))

	k := f.approvedTask()
	if result, err := k.call("read_file", arguments{"filepath": own + "/pay.csv"}).do(); err != nil || !strings.Contains(result.Output, "of "+mate) {
		t.Errorf("their own file gave %q, %v", result.Output, err)
	}
	k.command("cat " + own + "/*").runs()
	for _, c := range []*call{
		k.call("read_file", arguments{"filepath": theirs + "/pay.csv"}),
		k.call("read_file", arguments{"filepath": "link/pay.csv"}),
		k.call("copy_file", arguments{"src": "./" + theirs + "/pay.csv", "dst": "copy"}),
		k.command("cat chat-attachments/*/*.csv"),
	} {
		if card := approval.Card(c.waits().stored()); !strings.Contains(fmt.Sprint(card.Fields), "sent in another chat") {
			t.Errorf("the card of %s is %+v", c.Arguments, card)
		}
	}
}

func TestWhereNoTaskIsOffered(t *testing.T) {
	for _, keys := range []string{"approval_task: 0", "sandbox: off", `approval_quorum: 2, approval_users: ["1", "3"]`, ""} {
		f := newTaskFixture(t)
		f.load(taskConfig, keys)
		c := f.newTask().command("make")
		c.ByModel = keys != "" // and else it was typed
		if r := c.waits().stored(); r.Task != nil {
			t.Errorf("with %q, the card offers a task", keys)
		}
	}
}

func TestWhatEndsATaskApproval(t *testing.T) {
	for name, end := range map[string]func(*fixture, *task){
		"its time": func(_ *fixture, k *task) {
			r := k.approval()
			r.Task.Until = time.Now()
			must(t, k.first.Commit(func(tx *store.Tx) error { return tx.SaveRequest(&r, r.State) }))
		},
		"a shorter limit":       func(f *fixture, _ *task) { f.load(taskConfig, "approval_task: 1ns") },
		"its approver's rights": func(f *fixture, _ *task) { f.load(taskConfig, `approval_users: ["3"]`) },
		"a wider fence":         func(f *fixture, _ *task) { f.load(taskConfig, "sandbox: {write: [/srv]}") },
		"Stop": func(f *fixture, k *task) {
			r := k.approval()
			policy, asker, _ := f.Current.Newest().Asker(t.Context(), r.Source)
			if err := policy.MayStop(&r, asker.Person); !errors.Is(err, approval.ErrNoCard) {
				t.Errorf("a press by someone who has no card gives %v", err)
			}
			must(t, k.first.decide(channels.Stop))
			if err := k.first.decide(channels.Stop); !errors.Is(err, approval.ErrTaskOver) {
				t.Errorf("a second Stop gives %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTaskFixture(t)
			k := f.approvedTask()
			end(f, k)
			k.command("make").waits()
			f.hasRun("git status")
		})
	}
}

func TestStopWinsOverACallThatIsAboutToStart(t *testing.T) {
	f := newTaskFixture(t)
	k := f.approvedTask()
	c := k.command("make")
	c.committing = func() {
		c.committing = nil
		must(t, k.first.decide(channels.Stop))
	}
	c.waits()
	f.hasRun("git status")
}

func TestTheDiffShownIsTheChangeMade(t *testing.T) {
	f := newTaskFixture(t)
	edit := arguments{"filepath": "cart.py", "old_string": "a - b", "new_string": "a + b", "reason": "The sign is wrong."}
	c := f.newTask().call("edit_file", edit).approved()
	card := approval.Card(c.stored())
	const want = "Edit cart.py\n@@ -1,3 +1,3 @@\n a = 1\n-total = a - b\n+total = a + b\n print(total)"
	if card.Command != want || card.Lead[1].Value != "“The sign is wrong.”" {
		t.Errorf("the card is %+v", card)
	}
	f.write("work/cart.py", "total = a - b  # moved\n")
	c.refused("the file has changed", approval.Cancelled)

	f.newTask().call("edit_file", edit).approved().runs()
	if text, _ := os.ReadFile(f.path("work/cart.py")); string(text) != "total = a + b  # moved\n" {
		t.Errorf("the file holds %q", text)
	}
	f.newTask().call("edit_file", edit).refused("old_string is not in cart.py", "")
}

func TestACardSaysThatAFileIsReplacedAndShowsNoFileOfSecrets(t *testing.T) {
	f := newTaskFixture(t)
	for path, want := range map[string]string{
		"new.py":  "Create new.py\n@@ -0,0 +1,1 @@\n+x",
		"cart.py": "Replace cart.py\n@@ -1,3 +1,1 @@\n-a = 1\n-total = a - b\n-print(total)\n+x",
		".env":    "Replace all that is in .env\n@@ -0,0 +1,1 @@\n+x",
	} {
		c := f.newTask().call("write_file", arguments{"filepath": path, "content": "x\n"}).waits()
		if got := c.stored().Subject(); got != want {
			t.Errorf("%s: the card shows %q, want %q", path, got, want)
		}
	}
}

func TestAModelIsToldThatItsTimeoutWasCut(t *testing.T) {
	f := newFixture(t)
	c := f.call(owner, "chat", agent.ExecuteCommand, arguments{"command": "make", "timeout": 3600})
	if r := c.runs(); !strings.Contains(r.Footer, "cut to 5m") || f.ran[0].Timeout != 5*time.Minute {
		t.Errorf("it had %s, and was told %q", f.ran[0].Timeout, r.Footer)
	}
}
