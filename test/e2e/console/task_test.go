package console_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/modelsim"
)

const (
	askingConsole = "console: {allow_shell: true, auto_approve_shell: false}"
	withEdits     = "agent: {tools: [edit_file]}"
)

func call(tool string, arguments map[string]string) modelsim.Reply {
	encoded, _ := json.Marshal(arguments) // strings always encode
	return modelsim.Reply{Calls: []modelsim.Call{{Name: tool, Arguments: string(encoded)}}}
}

// play has the model give these replies to each question, in turn.
func play(r *rig.Rig, replies ...modelsim.Reply) {
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		step := 0
		for _, m := range slices.Backward(req.Messages) {
			if m.Role != modelsim.User && m.Role != modelsim.Assistant {
				step++
			} else if m.Role == modelsim.User {
				break
			}
		}
		return replies[min(step, len(replies)-1)]
	})
}

func stockShop(r *rig.Rig) {
	for name, text := range map[string]string{
		"prices.sh": "# Prices are in cents.\ndiscount() {\n  echo $(( $1 + $1 * $2 / 100 ))\n}\n",
		"test.sh": `. ./prices.sh
got=$(discount 2000 10)
[ "$got" = 1800 ] || { echo "FAIL discount 2000 10: got $got, want 1800"; exit 1; }
echo "ok   discount 2000 10"
`,
	} {
		r.Must(os.WriteFile(filepath.Join(r.Workdir, name), []byte(text), 0o600))
	}
}

var (
	runTests = call("execute_command", map[string]string{"command": "sh test.sh", "reason": "See which test fails, and how."})
	fixSign  = call("edit_file", map[string]string{
		"filepath": "prices.sh", "old_string": "$1 + $1", "new_string": "$1 - $1", "reason": "A discount has to be taken off.",
	})
)

// To retake docs/console.png, run this with $SCREENSHOTS set to a folder, and copy task-desk-light.png from there.
func TestTheChatShowsAWholeTask(t *testing.T) {
	r := start(t, rig.Config{Others: askingConsole, Top: withEdits})
	stockShop(r)
	play(r, runTests, fixSign, runTests, modelsim.Reply{
		Text: "Fixed: `discount` added the percentage, and now takes it off. The test passes.\n" +
			"| 10% off 2000 | Before | After |\n|---|---|---|\n| Price | 2200 | **1800** |",
	})
	b := logIn(r)
	b.visit("/chat")
	b.say("The shop's tests are failing. Can you fix them?")
	b.see(".waiting .lead", "See which test fails")
	b.look("task-card")
	b.click(".waiting button[value=task]")
	b.see("td", "1800")
	b.see(".folded summary", "for the whole task, which has ended")
	b.see(".work .output", "got 2200, want 1800")
	b.see(".work .removed", "$1 + $1")
	b.see(".work .added", "$1 - $1")
	b.see(".work .output", "ok   discount")
	b.until(`!document.querySelector("#stop, .card")`)
	b.look("task")
	b.click(".folded summary")
	b.see(".folded .lead", "See which test fails")
	b.look("task-open")

	b.eval(`document.querySelector("#composer textarea").value = "half a thought"`)
	b.click("#new")
	b.see(".divider", "New conversation")
	b.until(`!document.querySelector(".work") && document.querySelector("#composer textarea").value === "half a thought"`)
	b.click("#older")
	b.see("td", "1800")
}

func TestATaskIsStoppedFromTheChatOrTheApprovalsPage(t *testing.T) {
	r := start(t, rig.Config{Channel: team, Others: askingConsole, Top: withEdits})
	stockShop(r)
	play(r, fixSign, modelsim.Run("echo building | tr a-z A-Z; sleep 600"))
	b := logIn(r)
	r.Tell(1, "fix the discount, and build")
	b.see(".waiting .added", "$1 - $1")
	b.look("diff")
	if text := b.eval("document.body.innerText"); strings.Contains(text, "UTC") {
		t.Errorf("a time is in another style than the rest: %s", text)
	}
	mark := r.Chat.Mark()
	b.click(".waiting button[value=task]")
	b.see("#tasks .log", "sleep 600")
	b.look("under-way")
	b.click("#tasks button[value=stop]")
	r.Await(mark, "has stopped this task")
	b.until(`!document.querySelector(".task")`)

	play(r, modelsim.Run("echo building | tr a-z A-Z; sleep 600"))
	b.visit("/chat")
	b.say("build")
	b.click(approve)
	b.see(".work .output", "BUILDING")
	b.look("running")
	b.click("#stop")
	b.see(".message", "Stopped.")
	b.see(".work .pill", "stopped")
	b.until(`!document.querySelector("#stop")`)
}
