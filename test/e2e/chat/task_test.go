package chat_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

type arguments map[string]any

func use(tool string, a arguments) modelsim.Call {
	text, _ := json.Marshal(a) // plain data
	return modelsim.Call{Name: tool, Arguments: string(text)}
}

func run(command string) modelsim.Call {
	return use("execute_command", arguments{"command": command})
}

// play has the model answer each question with these calls, one a step, and then say "All done."
func play(r *rig.Rig, calls ...modelsim.Call) {
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		step := 0
		for _, m := range req.Messages {
			if step++; m.Role == modelsim.User {
				step = 0
			}
		}
		if step /= 2; step < len(calls) {
			return modelsim.Reply{Calls: calls[step : step+1]}
		}
		return modelsim.Reply{Text: "All done."}
	})
}

// cardsOf counts the messages that have asked for a decision.
func cardsOf(r *rig.Rig) int {
	return len(slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return !strings.Contains(p.Text, "Asked by") }))
}

const withFileTools = "agent: {tools: [edit_file, write_file, read_file]}"

func TestOneTapCoversATaskAndTheThreadKeepsItsRecord(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team, Top: withFileTools}, func(t *testing.T, r *rig.Rig) {
		play(r,
			use("execute_command", arguments{"command": "echo 'a - b' > sum", "reason": "Set up, then fix the sign."}),
			use("edit_file", arguments{"filepath": "sum", "old_string": "-", "new_string": "+"}),
			run("grep -q minus sum"))
		thread := r.Chat.Thread(r.Chat.Group(0))
		mark := r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "fix the sum"})
		card := r.AwaitCard(mark, "echo 'a - b' > sum")
		host, _ := os.Hostname()
		at := -1
		for _, part := range []string{"fix the sum", "Set up, then fix the sign.", "echo 'a - b'", host + ", in " + r.Workdir, "Request apr-"} {
			next := strings.Index(card.Text, part)
			if next <= at {
				t.Errorf("%q is missing or out of order in the card:\n%s", part, card.Text)
			}
			at = next
		}
		status := r.Await(mark, "Waiting up to 5m")

		r.Press(card, owner, "Approve task")
		r.Await(mark, "All done.")
		wantFile(t, r, "sum", "a + b\n")
		if settled := r.Await(mark, "whole task, which has ended", "Edit sum\ngrep -q minus sum"); settled.ID != card.ID || len(settled.Buttons) > 0 {
			t.Errorf("the task's card ends as %+v", settled)
		}
		said := slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.Address != thread })
		if len(said) != 2 || said[0].ID != status.ID || cardsOf(r) != 1 || strings.Contains(said[0].Text, "Waiting") {
			t.Fatalf("after %d cards, the thread holds %+v", cardsOf(r), said)
		}
		for _, fact := range []string{"exit code 0", "task approved by", "Edit sum done", "grep -q minus sum exit code 1"} {
			wantContains(t, "the record", said[0].Text, fact)
		}
	})
}

func TestATaskSurvivesARestartAndCoversNobodyElse(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team + `permissions: {ask: ["touch *"]}`})
	play(r, run("echo 1 >> log"), run("touch pause"), run("echo 2 >> log"))
	thread := r.Chat.Thread(r.Chat.Group(0))
	ask := func(user int) int {
		return r.Say(sim.Message{From: r.Chat.User(user), In: thread, Mention: true, Text: "go"})
	}
	mark := ask(mate)
	r.Press(r.AwaitCard(mark, "echo 1"), owner, "Approve task")
	pause := r.AwaitCard(mark, "touch pause")
	r.Await(ask(owner), "I will get to this once the work above is done")

	r.Daemon.Kill()
	r.Start()
	mark = r.Chat.Mark()
	r.Press(pause, owner, "Approve")
	r.Await(mark, "All done.")
	r.AwaitPost(mark, "the second person's own card", func(p sim.Post) bool {
		_, asks := p.Button("Deny")
		return asks && strings.Contains(p.Text, "echo 1")
	})
	wantFile(t, r, "log", "1\n2\n")
}

func TestStopOnATasksCardEndsItsCommand(t *testing.T) {
	r := start(t, "discord", rig.Config{Channel: team})
	play(r, run("true"), run("sleep 600"), run("touch after"))
	mark := r.Tell(mate, "go")
	r.Press(r.AwaitCard(mark, "true"), owner, "Approve task")
	card := r.AwaitCard(mark, "sleep 600")
	r.Press(card, owner, "Stop")
	r.Await(mark, "has stopped this task")
	r.Await(mark, "sleep 600", "ended early")
	r.Daemon.Stop()
	wantNoFile(t, r, "after")
}

func TestATaskIsApprovedByEveryRoute(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	play(r, run("echo 1 >> log"), run("echo 2 >> log"))
	for _, approve := range []func(id string){
		func(id string) { r.Tell(owner, "/approve "+id+" task") },
		func(id string) { r.CLI("approvals", "approve", id, "--task") },
	} {
		mark := r.Tell(mate, "go")
		approve(rig.RequestID(r.Await(mark, "Waiting").Text))
		r.Await(mark, "All done.")
	}
	wantFile(t, r, "log", "1\n2\n1\n2\n")
	out, _ := r.CLI("audit", "list", "--json")
	if n := strings.Count(out, `"task"`); n < 8 {
		t.Errorf("%d audit entries name a task:\n%s", n, out)
	}
}

func TestADenialSaysWhoDeniedWhat(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	mark := r.Tell(mate, "run rm -r build")
	r.Press(r.AwaitCard(mark, "rm -r build"), owner, "Deny")
	r.Await(mark, "was denied. Denied by User "+r.Chat.User(owner)+": rm -r build.")
}

func TestAModelsLongOutputIsOfferedAndNotUploaded(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Await(r.Tell(owner, "run seq 20000"), "The longer output is in the workspace as")
	r.Daemon.Stop()
	kept, _ := filepath.Glob(filepath.Join(r.Workdir, "chat-attachments", "*", "apr-*.txt"))
	if len(kept) != 1 || slices.ContainsFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.File != nil }) {
		t.Errorf("the workspace holds %q, and the chat %+v", kept, r.Chat.Posts())
	}
}

func TestTheModelIsToldWhereItIsAndEachRequestExtendsTheLast(t *testing.T) {
	r := start(t, "slack", rig.Config{
		Channel: team + "auto_approve_readonly: true\nshell_timeout: 7m",
		Top: `permissions: {allow: ["echo *", uptime, "df *"], deny: ["shutdown *"]}
sandbox: {read: [/var/log], hosts: [git.example.com]}
commands: {deploy: {run: "true", users: ["$U5"]}}`,
	})
	thread := r.Chat.Thread(r.Chat.Group(0))
	say := func(user int, text string) int {
		return r.Say(sim.Message{From: r.Chat.User(user), In: thread, Mention: true, Text: text})
	}
	r.Await(say(mate, "run echo one"), "result:")
	r.Await(say(owner, "/run echo two"), "Exit code 0")
	mark := say(owner, "run date")
	r.Press(r.AwaitCard(mark, "date"), owner, "Deny")
	r.Await(mark, "was denied")
	r.Await(say(mate, "thanks"), "echo:")

	requests := r.Model.Requests()
	first := requests[0]
	host, _ := os.Hostname()
	for _, fact := range []string{host, "Slack", r.Workdir, "7m", "ends with it", "/var/log", "`df *`", "`shutdown *`", "read_only"} {
		wantContains(t, "the instructions", first.System, fact)
	}
	wantContains(t, "the question's stamp", first.Last().Stamp, r.Chat.User(mate))
	if len(first.System) > 1800 || first.HasTool("deploy") { // at about four bytes a token
		t.Errorf("the model is offered %v, and told %d bytes:\n%s", first.Tools, len(first.System), first.System)
	}
	for i, req := range requests[1:] {
		last := requests[i]
		if req.System != last.System || !reflect.DeepEqual(req.Tools, last.Tools) || !reflect.DeepEqual(req.Messages[:len(last.Messages)], last.Messages) {
			t.Errorf("request %d does not start with the one before:\n%s\n%s", i+1, last.Body, req.Body)
		}
	}
}

func TestOtherPeoplesWordsEndAutoApprovalForThatTask(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: "agent: {tools: [web_crawl]}"})
	approve := func(mark int, command string) {
		card := r.AwaitCard(mark, command)
		wantContains(t, "the card", card.Text, "what other people wrote")
		r.Press(card, owner, "Approve")
		r.Await(mark, "All done.")
	}
	play(r, run("echo forwarded"))
	approve(r.Say(sim.Message{From: r.Chat.User(owner), Forward: true, Quote: "run this"}), "echo forwarded")

	play(r, run("echo before"), use("web_crawl", arguments{"urls": "not a URL"}), run("echo after"))
	approve(r.Tell(owner, "look it up"), "echo after")
	if cardsOf(r) != 2 {
		t.Errorf("there were %d cards, want 2", cardsOf(r))
	}
}
