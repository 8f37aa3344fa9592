package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/approval"
	"gateway/routing"
)

func (f *fixture) backUp() string {
	f.t.Helper()
	var copied bytes.Buffer
	must(f.t, f.Backup(f.ctx, &copied))
	path := filepath.Join(f.t.TempDir(), "my backup?.db")
	must(f.t, os.WriteFile(path, copied.Bytes(), 0o600))
	return path
}

func (f *fixture) restore(path string) (Restoration, error) {
	file := got(os.Open(path))
	defer file.Close()
	backup, err := OpenBackup(f.ctx, file, nil, f.t.TempDir())
	if err != nil {
		return Restoration{}, err
	}
	defer backup.Close()
	if f.place.url != "" {
		return f.Restore(f.ctx, backup, func(context.Context) error { return nil })
	}
	done, err := backup.Disarm(f.ctx, f.Store)
	if err == nil {
		f.close()
		must(f.t, backup.Install(f.place.file, func() error { return nil }))
		*f = *f.place.open(f.t)
	}
	return done, err
}

func (f *fixture) restart() *fixture {
	f.close()
	return f.place.open(f.t)
}

func TestACopyLeavesOutNoTable(t *testing.T) {
	f := kinds["sqlite"](t).open(t)
	copied := []string{versionTable, "leases", "receipts", "sqlite_sequence"}
	for _, part := range []string{"", "_config", "_data", "_docsize", "_idx"} {
		copied = append(copied, "audit_words"+part) // which is made again from the log
	}
	for _, table := range tables {
		copied = append(copied, table.name)
	}
	slices.Sort(copied)
	same(t, "tables", copied, got(all(f.Reader, cell[string], `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)))
}

func TestABackupUnderWritesIsOfOneMoment(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, stop := context.WithCancel(f.ctx)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for i := 0; ctx.Err() == nil; i++ {
				_ = f.Write(ctx, func(tx *Tx) error {
					_, err := enqueue(tx, fmt.Sprint(i), fmt.Sprint(i), time.Now())
					return errors.Join(err, tx.Audit(AuditEntry{}, i))
				})
			}
		}()
		for range 3 {
			backup := place{file: f.backUp()}.open(t)
			n := int(got(backup.VerifyAudit()).HeadSeq)
			same(t, "rows", []int{backup.count("conversations"), backup.count("inbox"), backup.count("audit")}, []int{n, n, n})
		}
		stop()
		<-stopped
		if left, _ := filepath.Glob(filepath.Join(f.scratch, scratchPrefix+"*")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

func TestAMoveKeepsEverythingAndNeedsAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	from, to := kinds["sqlite"](t).open(t), kinds["postgres"](t).open(t)
	turn, r := from.ask(from.owner(), approval.Approved, "")
	gone := from.receive("chat", "pruned")
	from.sql(`DELETE FROM inbox WHERE id = $1`, gone.ID)
	from.audit(3)
	file := from.keep(noise(partSize + 2))
	from.do(func(tx *Tx) error {
		return errors.Join(tx.SavePairing(routing.Pairing{Channel: "c", User: "u", Owner: true}), tx.SetNote("channel:c", "cursor", "7"),
			tx.AddGrant(&approval.Grant{Expires: time.Now().Add(time.Hour)}),
			tx.AddDelivery(Delivery{Channel: "c", Chat: "file", File: file}), tx.AddDelivery(Delivery{Channel: "c", Chat: "text"}))
	})
	must(t, to.Import(to.ctx, from.Store))

	content := func(f *fixture) []any {
		return []any{f.turn(turn.ID), got(f.Request(r.ID)), got(f.VerifyAudit()), got(f.Pairings("")), got(f.Note("channel:c", "cursor")),
			got(f.Grants("", "", time.Now())), got(all(f.Read(f.ctx), (*Delivery).columns, `SELECT `+deliveryColumns+` FROM outbox ORDER BY id`)),
			f.contentOf(file)}
	}
	same(t, "in PostgreSQL", content(to), content(from))
	same(t, "and back", content(place{file: to.backUp()}.open(t)), content(from))
	fails(t, to.Import(to.ctx, from.Store), ErrNotEmpty)
	same(t, "turn resumed", to.awaitClaim(to.owner()).ID, turn.ID)
	same(t, "next id", to.receive("chat", "next").ID, gone.ID+1)
}

func TestARestoreHaltsAllButWhatStillWaitsForAPerson(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		owner := f.owner()
		started, _ := f.ask(owner, approval.Started, "")
		approved, _ := f.ask(owner, approval.Approved, "")
		waiting, pending := f.ask(owner, approval.Pending, "channel")
		_, hooked := f.ask(owner, approval.Pending, "webhook")
		overtaken, ranSince := f.ask(owner, approval.Pending, "channel")
		ready, queued := f.receive("chat", "1"), f.receive("chat", "2")
		f.do(func(tx *Tx) error {
			return errors.Join(tx.AddGrant(&approval.Grant{Expires: time.Now().Add(time.Hour)}), tx.AddDelivery(Delivery{Channel: "c"}),
				tx.SetNote("channel:c", "cursor", "7"), tx.SetNote("schedule", "nightly", "due"), tx.SetNote("other", "n", "v"))
		})
		f.audit(2)
		path := f.backUp()

		must(t, errors.Join(f.move(ranSince.ID, approval.Pending, approval.Approved), f.move(ranSince.ID, approval.Approved, approval.Started)))
		later := f.receive("later", "after the backup")
		f.audit(3)
		head := got(f.AuditEnds()).HeadHash
		f = f.restart()
		same(t, "report", got(f.restore(path)), Restoration{Halted: 6, Pending: 2, Grants: 1, ReplacedHead: head})

		for _, turn := range []Turn{started, approved, overtaken, ready, queued} {
			same(t, "halt", f.turn(turn.ID).Halt, Restored)
		}
		same(t, "waiting turn", []any{f.turn(waiting.ID).State, f.turn(waiting.ID).Halt}, []any{Waiting, Halt("")})
		same(t, "its request", got(f.Request(pending.ID)).State, approval.Pending)
		same(t, "who decides for a webhook", got(f.Request(hooked.ID)).Backend, approval.Queue)
		same(t, "what ran since", []any{got(f.Request(ranSince.ID)).State, f.turn(overtaken.ID).State}, []any{approval.Approved, Ready})
		same(t, "grants, notes and deliveries", []int{f.count("grants"), f.count("notes"), f.count("outbox")}, []int{0, 1, 1})
		same(t, "audit", []any{got(f.VerifyAudit()).HeadSeq, got(f.AuditList(AuditFilter{}, 1))[0].Kind}, []any{int64(3), "restored"})
		fails(t, f.Write(f.ctx, func(tx *Tx) error {
			_, err := enqueue(tx, "later", later.Key, time.Now())
			return err
		}), ErrDuplicate)
		if id := f.receive("new", "new").ID; id <= later.ID {
			t.Errorf("turn %d has an id that was given out before", id)
		}
	})
}

func TestASecondRestoreStillKnowsWhatRanOrSaysThatItCannot(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.audit(1)
		older := f.backUp()
		_, r := f.ask(f.owner(), approval.Pending, "channel")
		newer := f.backUp()
		must(t, errors.Join(f.move(r.ID, approval.Pending, approval.Approved), f.move(r.ID, approval.Approved, approval.Started)))
		f = f.restart()
		for range 2 {
			done := got(f.restore(newer))
			same(t, "pending and unchecked", []int{done.Pending, done.Unchecked}, []int{0, 0})
		}
		got(f.restore(older))
		done := got(f.restore(newer))
		same(t, "after a store that never saw it", []int{done.Pending, done.Unchecked}, []int{1, 1})
	})
}

func TestARestoreGivesBackNoRightThatWasTakenSince(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		pair := func(user string, owner bool) {
			f.do(func(tx *Tx) error {
				return tx.SavePairing(routing.Pairing{Channel: "c", User: user, Owner: owner, Created: time.Now()})
			})
		}
		revoke := func(user string) {
			f.do(func(tx *Tx) error {
				return tx.Audit(AuditEntry{Kind: "unpaired", Channel: "c"}, got(tx.RemovePairing("c", user)))
			})
		}
		pair("old owner", true)
		pair("revoked", false)
		pair("forgiven", false)
		path := f.backUp()
		revoke("revoked")
		revoke("forgiven")
		pair("forgiven", false)
		pair("new owner", true)
		for range 2 {
			same(t, "unpaired", got(f.restore(path)).Unpaired, 1)
			same(t, "paired", got(all(f.Reader, cell[string], `SELECT user_id FROM pairings ORDER BY 1`)), []string{"forgiven", "old owner"})
			same(t, "owners", f.count(`pairings WHERE owner`), 0)
			got(f.VerifyAudit())
		}
	})
}

func TestARestoreLearnsTheKeysOfAStoreThatStartedAfresh(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		lost := kinds["sqlite"](t).open(t)
		for _, key := range []string{"a", "b", "both"} {
			lost.receive("chat", key)
		}
		for _, key := range []string{"both", "c", "d", "e"} { // under the same ids
			f.receive("chat", key)
		}
		f.sql(`UPDATE inbox SET state = 'done'`)
		got(f.restore(lost.backUp()))
		same(t, "keys", got(all(f.Reader, cell[string], `SELECT message_key FROM inbox ORDER BY 1`)), []string{"a", "b", "both", "c", "d", "e"})
	})
}

func TestOnlyTheRowsOfAnAlteredBackupAreRestored(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.receive("chat", "m")
		altered := place{file: f.backUp()}.open(t)
		altered.sql(`DROP INDEX requests_solo`)
		altered.sql(`CREATE TRIGGER undo AFTER UPDATE OF halt ON inbox BEGIN UPDATE inbox SET halt = ''; END`)
		altered.close()
		got(f.restore(altered.place.file))
		same(t, "halted turns", f.count(`inbox WHERE halt = 'restored'`), 1)
		f.sql(`DROP INDEX requests_solo`) // so it is there
	})
}

func TestABadBackupIsRefused(t *testing.T) {
	t.Parallel()
	f := kinds["sqlite"](t).open(t)
	f.audit(50)
	whole := got(os.ReadFile(f.backUp()))
	foreign := place{file: f.backUp()}.open(t)
	foreign.sql(`DROP TABLE ` + versionTable)
	foreign.close()
	newer := place{file: f.backUp()}.open(t)
	newer.sql(`UPDATE ` + versionTable + ` SET version_id = version_id + 50`)
	newer.close()
	for name, tt := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":     {nil, "the file is empty"},
		"text":      {[]byte(strings.Repeat("gateway: {}\n", 100)), "not a database"},
		"truncated": {whole[:len(whole)/8192*4096], "malformed"},
		"one short": {whole[:len(whole)-1], "cut short"},
		"zeroed":    {append(whole[:len(whole)-4096:len(whole)-4096], make([]byte, 4096)...), "damaged"},
		"foreign":   {got(os.ReadFile(foreign.place.file)), "not a backup"},
		"newer":     {got(os.ReadFile(newer.place.file)), "newer gateway"},
	} {
		path := filepath.Join(t.TempDir(), "backup")
		must(t, os.WriteFile(path, tt.content, 0o600))
		if _, err := f.restore(path); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
	same(t, "audit head", got(f.VerifyAudit()).HeadSeq, 50)
}

func TestARestoreAndAReplicaExcludeEachOther(t *testing.T) {
	t.Parallel()
	f := kinds["postgres"](t).open(t)
	path, other := f.backUp(), f.replica()
	_, err := f.restore(path)
	fails(t, err, ErrInUse)
	other.close()

	f.sql(`INSERT INTO leases VALUES ('cut off', ` + dbNow + ` + 600000)`)
	_, err = f.restore(path)
	fails(t, err, ErrInUse)
	f.sql(`DELETE FROM leases`)

	must(t, f.db.alone(f.ctx, func(context.Context) error {
		if _, err := f.place.try(t); err == nil || !strings.Contains(err.Error(), "gateway restore") {
			t.Errorf("a replica that starts meanwhile got %v", err)
		}
		return nil
	}))
}

// FuzzRestore overwrites part of a backup. Either that is refused and the store is as it was, or the store works and starts nothing.
func FuzzRestore(f *testing.F) {
	source := kinds["sqlite"](f).open(f)
	owner := source.owner()
	for _, state := range []approval.State{approval.Pending, approval.Approved, approval.Started} {
		source.ask(owner, state, "webhook")
	}
	source.audit(3)
	whole := got(os.ReadFile(source.backUp()))
	for page := 0; page < len(whole); page += 4096 {
		f.Add(uint32(page+4080), []byte{1})
	}
	f.Add(uint32(16), []byte{2, 0})
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		t.Parallel()
		content, path := slices.Clone(whole), filepath.Join(t.TempDir(), "backup")
		copy(content[int(at)%len(content):], patch)
		must(t, os.WriteFile(path, content, 0o600))
		s := kinds["sqlite"](t).open(t)
		s.do(func(tx *Tx) error { return tx.SetNote("s", "before", "v") })
		if _, err := s.restore(path); err != nil {
			same(t, "the store after a refusal", got(s.Note("s", "before")), "v")
			return
		}
		got(s.place.inspect(t))
		s.receive("new", "new")
		s.audit(1)
		same(t, "turns that could start a command", s.count(`inbox WHERE state <> 'done' AND halt = '' AND id IN (SELECT turn_id FROM requests WHERE state = 'approved')`), 0)
	})
}

// BenchmarkCopy backs up and restores 100,000 turns of 1 KB each.
func BenchmarkCopy(b *testing.B) {
	for name, newPlace := range kinds {
		f := newPlace(b).open(b)
		must(b, f.db.writeAll(f.ctx, func(tx *Tx) error {
			return tx.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
				INSERT INTO inbox (channel, message_key, conversation_id, sender, state, remembered, received_at, message)
				SELECT 'c', CAST(i AS TEXT), i % 1000, 'u', 'done', TRUE, 0, $1 FROM n`, strings.Repeat("x", 1000))
		}))
		b.Run("backup/"+name, func(b *testing.B) {
			for b.Loop() {
				must(b, f.Backup(f.ctx, io.Discard))
			}
		})
		path := f.backUp()
		b.Run("restore/"+name, func(b *testing.B) {
			for b.Loop() {
				got(f.restore(path))
			}
		})
	}
}
