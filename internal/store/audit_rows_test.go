package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// note adds an entry of a request.
func (f *fixture) note(request, kind, actor, command, question string) {
	f.t.Helper()
	e := AuditEntry{Kind: kind, Channel: "c", Actor: actor, Request: request, Question: question}
	detail := map[string]string{"requester": "Üser (U1)", "command": command, "question_sha256": QuestionDigest(question), "by": actor}
	f.do(func(tx *Tx) error { return tx.Audit(e, detail) })
}

func (f *fixture) index() {
	for got(f.IndexAudit(f.ctx)) {
	}
}

// found returns the seqs of each row that a search finds, going through pages of two.
func (f *fixture) found(s AuditSearch) string {
	f.t.Helper()
	var found []string
	for {
		rows, older, err := f.AuditRows(s, 2)
		must(f.t, err)
		for _, row := range rows {
			var seqs []string
			for _, e := range row {
				seqs = append(seqs, fmt.Sprint(e.Seq))
			}
			found = append(found, strings.Join(seqs, "+"))
		}
		if s.Before = older; older == 0 {
			return strings.Join(found, " ")
		}
	}
}

func TestTheAuditLogHasOneRowForEachRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		const deploy = `./deploy.sh --to=Prod "OR" 部署服务`
		f.note("apr-1", "requested", "U1", deploy, "ship the zebra")
		f.index() // what is indexed now is outdated by the later entries
		f.note("apr-2", "started", "U1", "ls", "")
		f.note("apr-1", "denied", "U2", deploy, "ship the zebra")
		f.note("", "reload", "", "", "")
		f.note("apr-2", "finished", "U1", "ls", "")
		f.index()
		f.note("apr-2", "started", "U1", "uptime "+strings.Repeat("é", 5000), "") // the id is used again
		f.note("apr-3", "cancelled", "U3", "df U2", "")
		f.index()
		same(t, "unindexed", got(f.AuditUnindexed()), 0)

		for want, searches := range map[string][]AuditSearch{
			"7 6 2+5 4 1+3": {{}, {Words: "üser"}, {Period: Period{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)}}},
			"1+3": {
				{Words: "DEPLOY prod"}, {Words: `"OR" (--to*`}, {Words: "部署"}, {Words: "denied"}, {Words: "apr-1"},
				{Request: "apr-1"}, {Channel: "c", Person: "U2"},
			},
			"6 2+5":     {{Request: "apr-2"}},
			"6":         {{Words: strings.Repeat("é", 5000)}, {Request: "apr-2", Words: "uptime"}},
			"6 2+5 1+3": {{Channel: "c", Person: "U1"}},
			"": {
				{Words: "zebra"}, {Words: "deploy ls"}, {Words: "%"}, {Channel: "d", Person: "U1"}, {Channel: "c"}, {Channel: "c", Person: "U3"},
				{Channel: "c", Person: "U2", Request: "apr-2"}, {Period: Period{Since: time.Now().Add(time.Hour)}},
				{Period: Period{Until: time.Now().Add(-time.Hour)}},
			},
		} {
			for _, s := range searches {
				same(t, fmt.Sprintf("%.200v", s), f.found(s), want)
			}
		}

		f.do(func(tx *Tx) error { _, err := tx.PruneAudit(time.Now().Add(time.Hour)); return err })
		same(t, "left after pruning", f.count("audit_words")+f.count("audit_questions"), 0)
		f.note("apr-4", "started", "U1", deploy, "")
		f.index()
		same(t, "after pruning", f.found(AuditSearch{Words: "deploy"}), "8")
	})
}

func TestACopyIsSearchedByItsOwnEntries(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		other := kinds["sqlite"](t).open(t)
		other.note("apr-1", "started", "U1", "theirs", "why")
		f.note("apr-1", "started", "U1", "ours", "")
		f.index()
		must(t, f.copyFrom(f.ctx, other.Store))
		f.index()
		same(t, "found", f.found(AuditSearch{Words: "ours"})+"|"+f.found(AuditSearch{Words: "theirs"}), "|1")
		same(t, "question", got(f.AuditList(AuditFilter{}, 1))[0].Question, "why")
	})
}

func TestAQuestionGoesAfterTheRetentionAndTheChainHolds(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.note("apr-1", "started", "U1", "ls", "what is\x00 here?")
		got(f.VerifyAudit())
		must(t, f.Prune(f.ctx, time.Now(), time.Hour))
		same(t, "kept", f.count("audit_questions"), 1)
		f.sql(`UPDATE audit_questions SET question = 'another'`)
		if _, err := f.VerifyAudit(); err == nil || !strings.Contains(err.Error(), "entry 1 has a question that was edited") {
			t.Errorf("an edited question gave %v", err)
		}
		must(t, f.Prune(f.ctx, time.Now().Add(2*time.Hour), time.Hour))
		same(t, "question", got(f.AuditList(AuditFilter{}, 1))[0].Question, "")
		got(f.VerifyAudit())
	})
}

func (f *fixture) export(p Period) (lines []string) {
	for e, err := range f.ExportAudit(p) {
		must(f.t, err)
		lines = append(lines, string(got(json.Marshal(e)))+"\n")
	}
	return lines
}

func TestAnExportOfAPeriodIsWholeThoughTheClockWasSetBack(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.audit(6)
		for seq, at := range []int{10, 20, 5, 30, 40, 50} {
			f.sql(`UPDATE audit SET at = $1 WHERE seq = $2`, at, seq+1)
		}
		var seqs []int64
		for e, err := range f.ExportAudit(Period{time.UnixMilli(20), time.UnixMilli(40)}) {
			must(t, err)
			seqs = append(seqs, e.Seq)
		}
		same(t, "exported", seqs, []int64{2, 3, 4})
		same(t, "rows", f.found(AuditSearch{Period: Period{time.UnixMilli(20), time.UnixMilli(40)}}), "4 2")
		same(t, "an empty period", f.export(Period{Until: time.UnixMilli(1)}), nil)
	})
}

func TestAnExportIsCheckedByItself(t *testing.T) {
	t.Parallel()
	f := kinds["sqlite"](t).open(t)
	for i := range 4 {
		f.note(fmt.Sprint("apr-", i), "started", "U1", "echo <a> && b\u2028", "why?")
	}
	lines := f.export(Period{})
	whole := strings.Join(lines, "")
	unlinked := func(line string) string {
		start, _, _ := strings.Cut(line, `,"previous_hash"`)
		return start + "}\n"
	}
	for name, tt := range map[string]struct{ file, want string }{
		"whole":          {whole, "1-4 unchecked 0"},
		"a range":        {lines[1] + lines[2], "2-3 unchecked 0"},
		"BOM and CRLF":   {"\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"), "1-4 unchecked 0"},
		"UTF-16":         {got(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)), "1-4 unchecked 0"},
		"0.1.0, pruned":  {unlinked(lines[1]) + unlinked(lines[2]), "3-3 unchecked 2"},
		"first edited":   {strings.Replace(lines[1], "echo", "ohce", 1), "line 1: audit entry 2 was edited"},
		"question":       {strings.Replace(whole, "why?", "how?", 1), "line 1: audit entry 1 has a question that was edited"},
		"a key repeated": {strings.Replace(whole, `"actor":"U1"`, `"actor":"U9","Actor":"U1"`, 1), "line 1: audit entry 1 was edited"},
		"one removed":    {lines[0] + lines[2], "line 2: audit entry 2 is missing"},
		"one repeated":   {lines[0] + lines[1] + lines[1], "line 3: audit entry 2 is repeated"},
		"cut in a line":  {whole[:len(whole)-9], "line 4: this is not a whole audit entry"},
		"CSV":            {"seq,at\n", "line 1: this is not a whole audit entry"},
		"empty":          {"", "no entry"},
	} {
		ends, unchecked, err := VerifyExport(strings.NewReader(tt.file))
		have := fmt.Sprintf("%d-%d unchecked %d", ends.PrunedSeq+1, ends.HeadSeq, unchecked)
		if err != nil {
			have = err.Error()
		}
		if !strings.Contains(have, tt.want) {
			t.Errorf("%s: got %q, want %q", name, have, tt.want)
		}
	}

	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		file := []byte(whole)
		at := random.IntN(len(file))
		if file[at] ^= 1 << random.IntN(7); whole[at] == '\n' {
			continue
		}
		if _, _, err := VerifyExport(bytes.NewReader(file)); err == nil {
			t.Fatalf("a changed byte was not found: %q", file[max(at-20, 0):at+1])
		}
	}

	f.do(func(tx *Tx) error {
		_, err := tx.PruneAudit(time.Now().Add(time.Hour))
		return errors.Join(err, tx.Audit(AuditEntry{Kind: "pruned"}, 4))
	})
	ends, _, err := VerifyExport(strings.NewReader(strings.Join(f.export(Period{}), "")))
	must(t, err)
	same(t, "the ends of a pruned log", ends, got(f.AuditEnds()))
}

func FuzzAnyFileGetsAVerdict(f *testing.F) {
	f.Add([]byte(`{"seq":2,"at":"2030-01-01T00:00:00Z","kind":"","channel":"","actor":"","request_id":"","detail":{},"hash":""}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		if ends, _, err := VerifyExport(bytes.NewReader(file)); err == nil {
			t.Errorf("a made-up file holds, up to %+v", ends)
		}
	})
}

func TestOfReplicasThatSetOneNoteOnlyOneChangesIt(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		replicas, old := []*fixture{f, f.replica()}, errors.New("not new")
		same(t, "changes", together(t, 10, old, func(i int) error {
			return replicas[i%2].Write(f.ctx, func(tx *Tx) error {
				if changed, err := tx.ChangeNote("s", "n", "v"); err != nil || changed {
					return err
				}
				return old
			})
		}), 1)
	})
}

func TestSearchWordsAreTheirOwnWords(t *testing.T) {
	words := searchWords("Straße İx x-1 x_1 ǅ 部署 " + strings.Repeat("é", 99))
	same(t, "again", searchWords(words), words)
	same(t, "sorted", slices.IsSorted(strings.Fields(words)), true)
}
