// Package backup_test backs up, restores, moves and starves the store of the built binary.
package backup_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/telegramsim"
)

// The owner's commands run unasked. The others' need the owner's approval.
const owner, mate, other = 0, 1, 2

const channel = `
owner_user_id: "$U0"
allowed_users: ["$U1", "$U2"]
allow_shell: true
`

// site returns a rig that has yet to start, on PostgreSQL if url is not empty.
func site(t *testing.T, url string) *rig.Rig {
	r := rig.New(t, telegramsim.New())
	configure(r, url)
	return r
}

func configure(r *rig.Rig, url string) {
	r.Configure(rig.Config{Gateway: "database_url: '" + url + "'", Channel: channel})
}

func onBoth(t *testing.T, test func(t *testing.T, r *rig.Rig, url string)) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := ""
			if kind == "postgres" {
				url = pgtest.Database(t)
			}
			test(t, site(t, url), url)
		})
	}
}

// cli runs a subcommand, which must exit with code and print all the fragments.
func cli(r *rig.Rig, code int, line []string, fragments ...string) {
	r.T.Helper()
	out, got := r.CLI(line...)
	for _, fragment := range append(fragments, "") {
		if got != code || !strings.Contains(out, fragment) {
			r.T.Fatalf("%q exited with %d and printed %q, want %d and %q", line, got, out, code, fragment)
		}
	}
}

// settle returns once all that a user has said so far has been answered.
func settle(r *rig.Rig, user int) {
	r.T.Helper()
	r.Await(r.Tell(user, "anything else?"), "echo: anything else?")
}

func wantRan(r *rig.Rig, want string) {
	r.T.Helper()
	if got := strings.Join(strings.Fields(r.File("ran")), " "); got != want {
		r.T.Errorf("the commands that ran are %q, want %q", got, want)
	}
}

func openFile(r *rig.Rig, path string) *sql.DB {
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(10000)")
	r.Must(err)
	r.T.Cleanup(func() { db.Close() })
	return db
}

func TestARestoreRepeatsNoCommandAndKeepsPendingCards(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig.Rig, _ string) {
		r.Start()
		file := filepath.Join(r.Dir, "backup.db")
		r.Tell(owner, "run echo started >> ran; until test -e go; do sleep 0.02; done")
		r.AwaitLog("request started")
		r.Must(r.Chat.AwaitAck(r.Context(), r.Chat.Say(sim.Message{From: r.Chat.User(owner), Text: "run echo queued >> ran"})))
		pending := r.AwaitCard(r.Tell(mate, "run echo pending >> ran"), "echo pending")
		overtaken := r.AwaitCard(r.Tell(other, "run echo overtaken >> ran"), "echo overtaken")
		cli(r, 0, []string{"backup", file})
		cli(r, 1, []string{"restore", file}, "already running")

		r.Must(os.WriteFile(filepath.Join(r.Workdir, "go"), nil, 0o600))
		later := r.Chat.Say(sim.Message{From: r.Chat.User(owner), Text: "run echo later >> ran"})
		settle(r, owner)
		r.Press(overtaken, owner, "Approve")
		settle(r, other)
		r.Daemon.Stop()
		wantRan(r, "started queued later overtaken")

		cli(r, 0, []string{"restore", file}, "3 turns halted, 1 request still pending", filepath.Join(r.State, "replaced-"))
		mark := r.Chat.Mark()
		r.Chat.Redeliver(later)
		r.Start()
		r.Await(mark, "Outcome unknown", "echo started")
		r.Await(mark, "Outcome unknown", "echo overtaken")
		r.Await(mark, "restored from a backup")
		r.Must(r.Chat.AwaitAck(r.Context(), later))
		settle(r, owner)
		r.Press(overtaken, owner, "Approve")
		r.Press(pending, owner, "Approve")
		settle(r, mate)
		wantRan(r, "started queued later overtaken pending")
		cli(r, 0, []string{"audit", "verify"})
		cli(r, 0, []string{"audit", "export"}, `"kind":"restored"`)

		// What was replaced is a backup like any other.
		r.Daemon.Stop()
		kept, _ := filepath.Glob(filepath.Join(r.State, "replaced-*"))
		cli(r, 0, append([]string{"restore"}, kept...), "1 turn halted, 0 requests")
	})
}

func TestARestoreTellsWhoeverWasLeftUnansweredSinceTheBackup(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig.Rig, url string) {
		r.Start()
		file := filepath.Join(r.Dir, "backup.db")
		cli(r, 0, []string{"backup", file})
		card := r.AwaitCard(r.Tell(mate, "run echo waiting >> ran"), "echo waiting")
		r.Must(r.Chat.AwaitAck(r.Context(), r.Chat.Say(sim.Message{From: r.Chat.User(mate), Text: "run echo queued >> ran"})))
		r.Daemon.Stop()

		if url == "" {
			reader := openFile(r, filepath.Join(r.State, "gateway.db"))
			_, err := reader.Exec(`SELECT 1 FROM inbox`)
			r.Must(err)
			cli(r, 1, []string{"restore", file}, "another program has")
			r.Must(reader.Close())
		}
		cli(r, 0, []string{"restore", file}, "2 turns halted, 0 requests")
		mark := r.Chat.Mark()
		r.Start()
		r.Await(mark, "restored from a backup")
		r.Press(card, owner, "Approve")
		settle(r, mate)
		r.Tell(owner, "run echo afterwards >> ran")
		settle(r, owner)
		wantRan(r, "afterwards")
	})
}

func TestAStoreThatWasCopiedByHandAfterACrashIsRestoredWithItsLog(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	card := r.AwaitCard(r.Tell(mate, "run echo logged >> ran"), "echo logged")
	r.Daemon.Kill()
	file := filepath.Join(r.Dir, "copied.db")
	for _, suffix := range []string{"", "-wal"} {
		content, err := os.ReadFile(filepath.Join(r.State, "gateway.db"+suffix))
		r.Must(errors.Join(err, os.WriteFile(file+suffix, content, 0o600)))
	}
	cli(r, 0, []string{"restore", file}, "1 request still pending", "is kept as")
	r.Start()
	r.Press(card, owner, "Approve")
	settle(r, mate)
	wantRan(r, "logged")
}

func TestABackupIsPrivateAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	dir := t.TempDir()
	file := filepath.Join(dir, "backup.db")
	cli(r, 1, []string{"backup", file}, "no store")
	r.Start()
	cli(r, 1, []string{"backup", filepath.Join(dir, "missing", "backup.db")}, "cannot create")
	r.Daemon.Kill()
	cli(r, 0, []string{"backup", file})
	cli(r, 1, []string{"backup", file}, "exists already")
	left, err := os.ReadDir(dir)
	r.Must(err)
	if info, _ := left[0].Info(); len(left) != 1 || info.Mode() != 0o600 {
		t.Errorf("the folder holds %v, and the first has mode %v", left, info.Mode())
	}
}

func TestRootLeavesTheStateToItsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act for another user")
	}
	t.Parallel()
	const nobody = 65534
	r := site(t, "")
	r.Start()
	r.Daemon.Stop()
	private := t.TempDir()
	r.Must(errors.Join(os.Chmod(private, 0o700), os.Chmod(r.Dir, 0o755), os.Chmod(filepath.Dir(r.Dir), 0o755)))
	cli(r, 0, []string{"backup", filepath.Join(private, "first.db")})
	r.Must(errors.Join(os.RemoveAll(r.State), os.Mkdir(r.State, 0o700), os.Chown(r.State, nobody, nobody)))
	cli(r, 0, []string{"restore", filepath.Join(private, "first.db")})
	cli(r, 0, []string{"backup", filepath.Join(private, "second.db")})
	for path, want := range map[string]uint32{filepath.Join(r.State, "gateway.db"): nobody, filepath.Join(r.State, "lock"): nobody, filepath.Join(private, "second.db"): 0} {
		info, err := os.Stat(path)
		r.Must(err)
		if got := info.Sys().(*syscall.Stat_t).Uid; got != want || info.Mode() != 0o600 {
			t.Errorf("%s belongs to %d with mode %v, want %d alone", path, got, info.Mode(), want)
		}
	}
}

func TestARestoreRefusesABadFileAndReplacesARuinedStore(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	r.Await(r.Tell(owner, "run echo once >> ran"), "result:")
	card := r.AwaitCard(r.Tell(mate, "run echo pending >> ran"), "echo pending")
	good, edited := filepath.Join(r.Dir, "good.db"), filepath.Join(r.Dir, "edited.db")
	cli(r, 0, []string{"backup", good})
	cli(r, 0, []string{"backup", edited})
	r.Daemon.Stop()
	_, err := openFile(r, edited).Exec(`UPDATE audit SET actor = 'nobody' WHERE seq = 2`)
	r.Must(err)
	cli(r, 1, []string{"restore", edited}, "audit entry 2", "--accept-broken-audit")
	cli(r, 1, []string{"restore", r.Config}, "not a database")
	cli(r, 1, []string{"restore", "nowhere.db"}, "no such file")
	cli(r, 0, []string{"restore", edited, "--accept-broken-audit"})

	r.Must(os.WriteFile(filepath.Join(r.State, "gateway.db"), []byte(strings.Repeat("ruined ", 1000)), 0o600))
	cli(r, 1, []string{"start"}, "gateway.db")
	cli(r, 0, []string{"restore", good}, "is kept as", "Check before you approve")
	r.Start()
	r.Press(card, owner, "Approve")
	settle(r, mate)
	wantRan(r, "once pending")
}

func TestAMoveToPostgreSQLCarriesOnWhereSQLiteStopped(t *testing.T) {
	t.Parallel()
	url, r := pgtest.Database(t), site(t, "")
	r.Start()
	card := r.AwaitCard(r.Tell(mate, "run echo moved >> ran"), "echo moved")
	cli(r, 1, []string{"move"}, "set gateway.database_url")
	configure(r, url)
	cli(r, 1, []string{"move"}, "already running")
	r.Daemon.Stop()
	cli(r, 1, []string{"start"}, "gateway move")
	cli(r, 0, []string{"move"}, "Moved")
	cli(r, 1, []string{"move"}, "no store to move")

	r.Start()
	r.Press(card, owner, "Approve")
	settle(r, mate)
	wantRan(r, "moved")
	cli(r, 0, []string{"audit", "verify"})

	// A machine with a state folder of its own cannot restore under this replica.
	elsewhere, file := site(t, url), filepath.Join(r.Dir, "backup.db")
	cli(elsewhere, 0, []string{"backup", file})
	cli(elsewhere, 1, []string{"restore", file}, "stop every replica")
}
