package control_test

import (
	"context"
	"encoding/csv"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateway/internal/store"
	"gateway/test/rig"
	"gateway/test/sim/modelsim"
	"gateway/test/wait"
)

func (d daemon) save(name, content string) string {
	path := filepath.Join(d.Dir, name)
	d.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAnAuditorChecksAnExportWithNoDaemon(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	record(d)
	whole := d.cli(0, "audit export --until "+time.Now().UTC().Format(time.DateOnly))
	lines := slices.Collect(strings.Lines(whole))
	fifth := parse[store.AuditEntry](t, lines[4]).At.Format(time.RFC3339Nano)
	early, late := d.cli(0, "audit export --until "+fifth), d.cli(0, "audit export --since "+fifth)
	if len(lines) != 8 || early+late != whole || late != strings.Join(lines[4:], "") {
		t.Errorf("the two periods are\n%s\nand\n%s\nwant four entries each of\n%s", early, late, whole)
	}
	d.cli(1, "audit export --format xlsx", "jsonl or csv")
	d.cli(1, "audit export --until soon", "until must be an age")
	d.cli(1, "audit export --since 1d --until 2d", "must be earlier")
	d.call("GET /api/audit/export?format=csv&since=2999-01-01", "").want(http.StatusOK, "seq,at,kind")
	table := d.cli(0, "audit export --format csv")

	d.Daemon.Stop()
	d.Must(d.WriteConfig("not: [a config"))
	d.cli(0, "audit verify "+d.save("whole", whole), "from entry 1 to 8", parse[store.AuditEntry](t, lines[7]).Hash)
	d.cli(0, "audit verify "+d.save("late", late), "from entry 5 to 8", "follows entry 4", parse[store.AuditEntry](t, lines[3]).Hash)
	edited := d.save("edited", strings.Replace(late, "echo two", "echo too", 1))
	d.cli(1, "audit verify "+edited, "line 1: audit entry 5 was edited")
	d.cli(1, "audit verify --json "+edited, `"broken_seq": 5`)
	d.cli(1, "audit verify "+d.save("table", table), "--format jsonl")
	d.cli(1, "audit verify nowhere", "no such file")
}

func TestAQuestionAndAReasonDoNotOutlastTheRetention(t *testing.T) {
	const question = "=zebra(); @quagga"
	config := rig.Config{Gateway: withToken, Channel: team, Top: "agents: {a: {tools: [write_file, delete_file]}}"}
	d := start(t, config)
	d.Must(os.WriteFile(filepath.Join(d.Workdir, "new.txt"), nil, 0o600))
	d.Model.Handle(func(_ context.Context, r modelsim.Request) modelsim.Reply {
		if r.Last().Role == modelsim.Tool {
			return modelsim.Reply{Text: "all done"}
		}
		return modelsim.Reply{Calls: []modelsim.Call{
			{Name: "execute_command", Arguments: `{"command": "echo one", "reason": "an okapi"}`},
			{Name: "delete_file", Arguments: `{"filepath": "new.txt", "reason": "an okapi"}`},
		}}
	})
	mark := d.Tell(mate, question)
	for _, subject := range []string{"echo one", "new.txt"} {
		d.Press(d.AwaitCard(mark, subject), owner, "Approve")
	}
	d.Await(mark, "all done")

	export := d.cli(0, "audit export", `"question":"`+question, store.QuestionDigest(question))
	d.cli(0, "audit verify "+d.save("with", export))
	d.call("GET /audit?q=echo", "").want(http.StatusOK, question)
	rows, err := csv.NewReader(strings.NewReader(d.cli(0, "audit export --format csv"))).ReadAll()
	d.Must(err)
	if got := rows[1][slices.Index(rows[0], "question")]; got != "'=zebra(); '@quagga" {
		t.Errorf("the question's cell is %q", got)
	}

	config.Gateway += "retention: 1s"
	d.Daemon.Stop()
	d.Configure(config)
	d.Start()
	wait.Until(t, "the question is gone", func() bool {
		export = d.call("GET /api/audit/export", "").body
		return !strings.Contains(export, "zebra")
	})
	if strings.Contains(export, "okapi") || !strings.Contains(export, "new.txt") {
		t.Errorf("want what was done, and not the model's reason, in\n%s", export)
	}
	d.cli(0, "audit verify "+d.save("without", export))
	d.call("GET /audit?q=echo", "").want(http.StatusOK, "No longer kept", store.QuestionDigest(question))
}

func TestAReloadIsRecordedWithItsChangesAndAFailureIsToldOnce(t *testing.T) {
	d := start(t, rig.Config{Gateway: withToken, Channel: team})
	sound := rig.Config{Gateway: withToken, Channel: team + "approval_self: false", Top: `permissions: {deny: ["rm *"]}` + "\nagent: {instructions: be a zebra}"}
	d.Reconfigure(sound)
	d.cli(0, "audit list --kind reload", "channels.chat.approval_self: true → false", "permissions.deny: (not set) → rm *", "instructions: changed")
	if export := d.cli(0, "audit export"); strings.Contains(export, "zebra") || strings.Contains(export, token) {
		t.Errorf("a prompt or a secret is in the chain:\n%s", export)
	}

	// told breaks the config, reloads again, and counts what the owner hears before the answer to a later message.
	told := func() (n int) {
		before, from := len(d.Chat.Posts()), len(d.Daemon.Log())
		d.Configure(rig.Config{Gateway: withToken, Channel: team + "alow_shell: true"})
		for range 2 {
			_, err := d.Daemon.AwaitLog(d.Context(), from, "reload failed")
			d.Must(err)
			from = len(d.Daemon.Log())
			d.Daemon.Signal(syscall.SIGHUP)
		}
		d.Await(d.Tell(owner, "after"), "echo: after")
		for _, post := range d.Chat.Posts()[before:] {
			if strings.Contains(post.Text, "could not be reloaded") && strings.Contains(post.Text, "alow_shell") {
				n++
			}
		}
		return n
	}
	for range 2 {
		if n := told(); n != 1 {
			t.Errorf("the owner was told %d times", n)
		}
		for _, page := range []string{"approvals", "channels", "audit", "grants", "schedules", "approve/apr-none"} {
			wantAll(t, page, d.call("GET /"+page, "").body, `id="reload-error"`, "alow_shell")
		}
		d.Reconfigure(sound)
		if page := d.call("GET /grants", "").body; strings.Contains(page, "reload-error") {
			t.Errorf("a failure that is mended still shows:\n%s", page)
		}
	}
}

func TestAPersonSeesOnlyTheirOwnRecords(t *testing.T) {
	c := withLeaver
	c.Top = `schedules: [{name: nightly, cron: "@every 48h", channel: chat, chat: "$U0", command: "echo nightly"}]`
	d := start(t, c)
	requester, approver, other, boss := d.logInAs(mate), d.logInAs(second), d.logInAs(bystander), d.logInAs(owner)
	mark := d.Chat.Mark()
	id := d.ask("echo private " + d.Chat.User(bystander))
	d.send(d.Port, "POST /approve/"+id+"/decide", `{"decision":"hour"}`, approver...).want(200)
	d.Await(mark, "Exit code 0")

	for _, page := range []string{"/audit", "/audit?q=private", "/audit?request_id=" + id, "/grants"} {
		d.send(d.Port, "GET "+page, "", requester...).want(200, "echo private").lacks("Export")
		d.send(d.Port, "GET "+page, "", approver...).want(200, "echo private")
		d.send(d.Port, "GET "+page, "", other...).want(200).lacks("echo private", d.Chat.User(mate))
	}
	d.send(d.Port, "GET /schedules", "", boss...).want(200, "echo nightly")
	d.send(d.Port, "GET /schedules", "", approver...).want(200).lacks("nightly")

	revoke := "POST /grants/" + regexp.MustCompile(`grt-\w+`).FindString(d.cli(0, "grants list")) + "/revoke"
	d.send(d.Port, revoke, "{}", other...).want(404)
	d.send(d.Port, revoke, "{}", requester...).want(200)
	d.cli(0, "audit list --kind revoked --actor "+d.Chat.User(mate), "echo private")

	d.Configure(rig.Config{Gateway: withToken, Channel: team + "alow_shell: true"})
	d.AwaitLog("reload failed")
	d.send(d.Port, "GET /grants", "", other...).want(200, "The last reload failed").lacks("alow_shell")
}
