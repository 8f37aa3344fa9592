package control_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateway/internal/store"
	"gateway/test/rig"
)

// record leaves eight entries: four for each of two commands.
func record(d daemon) (firstRequest string) {
	for _, command := range []string{"echo one; exit 3", "echo two"} {
		mark := d.Tell(mate, "/run "+command)
		card := d.AwaitCard(mark, command)
		d.Press(card, owner, "Approve")
		d.Await(mark, "Exit code")
		if firstRequest == "" {
			firstRequest = rig.RequestID(card.Text)
		}
	}
	return firstRequest
}

func TestAuditAnswersWhoAskedWhoApprovedAndHowItEnded(t *testing.T) {
	d := start(t, rig.Config{Channel: team})
	d.cli(0, "audit verify", "is empty")
	id := record(d)
	var kinds []string
	entries := parse[[]store.AuditEntry](t, d.cli(0, "audit list --json --request "+id))
	for _, e := range entries {
		kinds = append(kinds, e.Kind)
	}
	if want := []string{"requested", "approved", "started", "finished"}; !slices.Equal(kinds, want) {
		t.Fatalf("the request's entries are %q, want %q", kinds, want)
	}
	wantAll(t, "the last entry", string(entries[3].Detail), d.Chat.User(mate), d.Chat.User(owner), "echo one; exit 3", "sandboxed", "exit code 3")
	if got := parse[[]store.AuditEntry](t, d.cli(0, "audit list --json --since 1h --channel chat --actor "+d.Chat.User(owner))); len(got) != 2 {
		t.Errorf("the owner has %d entries, want two approvals", len(got))
	}
	d.cli(0, "audit list --kind finished -n 1", "echo two → exit code 0")
	d.cli(0, "audit list --since 2999-01-01", "No entry")

	lines := slices.Collect(strings.Lines(d.cli(0, "audit export")))
	head := parse[store.AuditEntry](t, lines[len(lines)-1])
	if len(lines) != 8 || head.Seq != 8 {
		t.Errorf("the export has %d lines and ends with entry %d, want 8", len(lines), head.Seq)
	}
	d.cli(0, "audit verify", "from entry 1 to 8", head.Hash)
	d.AwaitLog("audit head", head.Hash)

	d.cli(1, "audit prune", "before")
	d.cli(1, "audit prune --before 90", "an age like 90d")
	d.cli(0, "audit prune --before 1d", "Removed 0")
	d.cli(0, "audit prune --before 0s", "Removed 8")
	d.cli(0, "audit verify", "from entry 9 to 9")
	d.cli(0, "audit list", "pruned")
}

func TestVerifyNamesAnEntryThatWasTamperedWith(t *testing.T) {
	d := start(t, rig.Config{Channel: team})
	record(d)
	db := d.database()
	d.exec(db, "CREATE TEMP TABLE whole AS SELECT * FROM audit")
	for statement, seq := range map[string]int{
		"UPDATE audit SET detail = replace(detail, 'echo two', 'echo too') WHERE seq = 6":                       6,
		"UPDATE audit SET actor = 'someone else' WHERE seq = 2":                                                 2,
		"UPDATE audit SET at = at - 1 WHERE seq = 8":                                                            8,
		"DELETE FROM audit WHERE seq = 1":                                                                       1,
		"DELETE FROM audit WHERE seq = 4":                                                                       4,
		"DELETE FROM audit WHERE seq >= 7":                                                                      7,
		"UPDATE audit SET seq = -seq WHERE seq IN (3, 4); UPDATE audit SET seq = 7 + seq WHERE seq IN (-3, -4)": 3,
	} {
		d.exec(db, statement)
		d.cli(1, "audit verify", fmt.Sprintf("audit entry %d ", seq))
		d.exec(db, "DELETE FROM audit; INSERT INTO audit SELECT * FROM whole")
	}
	d.cli(0, "audit verify")
}
