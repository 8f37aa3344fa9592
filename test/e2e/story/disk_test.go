package story_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
)

const whyFull = "why is the disk full?"

// fill puts a big file outside the workspace, where such files usually are, and returns the model's steps that find it.
func fill(r *rig.Rig) (big string, search []step) {
	dir := filepath.Join(r.Dir, "app")
	big = filepath.Join(dir, "logs", "debug.log")
	write(r, big, strings.Repeat("retrying\n", 1<<18))
	write(r, filepath.Join(dir, "data", "small.db"), "rows")
	return big, []step{
		run("df -h "+dir, "Mounted on"),
		// The size follows at once, with no advice to ask for more rights.
		look("du -ab "+dir+"/*/* 2>/dev/null | sort -rn | head", "Exit code 0.\n2359296\t"+big),
		look("find "+dir+" -type f -size +1M -exec ls -l {} +", big),
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAFullDiskTakesNoCardUntilAFileIsToBeDeleted(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, chat sim.Platform) {
		r := install(t, chat, "--look-only")
		big, search := fill(r)
		remove := step{"execute_command", arguments{Command: "rm " + big, Unconfined: true, Reason: "It is only a debug log."}, "Exit code 0"}
		play(r, append(search, remove), "A debug log had filled it.")
		mark, thread := ask(r, whyFull)

		card := r.AwaitCard(mark, "Asked by")
		wantInOrder(t, card.Text, "UNCONFINED", whyFull, remove.Reason, remove.Command)
		if !exists(big) {
			t.Error("the file went before anyone had approved")
		}
		r.Press(card, owner, "Approve")
		r.Await(mark, "A debug log had filled it.")
		if exists(big) {
			t.Error("the file is still there")
		}
		wantInOrder(t, record(r, thread), "df -h", "du -ab", "find ", "rm ", "exit code 0, approved by")
		wantCards(r, 1)
		if told := r.Model.Requests()[0].System; len(told) > 2000 { // 500 tokens, at about four bytes each
			t.Errorf("the model is told %d bytes:\n%s", len(told), told)
		}
	})
}

func TestAFullDiskTakesOneCardIfTheOperatorDeclinedLookOnlyCalls(t *testing.T) {
	r := install(t, telegramsim.New())
	_, search := fill(r)
	play(r, search, "A debug log has filled it.")
	mark, _ := ask(r, whyFull)
	r.Press(r.AwaitCard(mark, "du -ab"), owner, "Approve task")
	r.Await(mark, "A debug log has filled it.")
	wantCards(r, 1)
}

func TestOnlyAFileThatCanBeSentTakesACardAndNoTaskCoversIt(t *testing.T) {
	r := install(t, telegramsim.New())
	outside, _ := fill(r)
	play(r, []step{
		run("df -h >report.txt", "Exit code 0"),
		{"send_file", arguments{File: outside}, "outside the workspace"},
		{"send_file", arguments{File: "missing.txt"}, "Error: missing.txt"},
		{"send_file", arguments{File: "report.txt"}, "goes to the chat"},
	}, "Sent.")
	mark, _ := ask(r, "send me a report on the disk")
	r.Press(r.AwaitCard(mark, "df -h"), owner, "Approve task")
	card := r.AwaitCard(mark, "Send this file?")
	wantInOrder(t, card.Text, "Send this file?", "Send report.txt to the chat")
	r.Press(card, owner, "Approve")
	r.Await(mark, "Sent.")
	wantCards(r, 2)
}
