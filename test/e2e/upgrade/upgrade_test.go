package upgrade_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/pgtest"
)

// onBoth runs test on SQLite and on PostgreSQL. newDatabase returns the URL of an empty one, which for SQLite is "".
func onBoth(t *testing.T, test func(t *testing.T, newDatabase func() string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, func() string { return "" })
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, func() string { return pgtest.Database(t) })
	})
}

func TestAReleasedStoreOpensWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, newDatabase func() string) {
		r, url := copyOf(t, "gateway.db"), newDatabase()
		r.install(url)
		configure(r.Rig, url)
		r.Start()
		r.wantWhole()
	})
}

// A restore ends grants and logins, and halts the turns that were queued.
func TestAReleasedBackupIsRestored(t *testing.T) {
	onBoth(t, func(t *testing.T, newDatabase func() string) {
		r := copyOf(t, "backup.db")
		configure(r.Rig, newDatabase())
		r.cli([]string{"restore", r.file}, "2 turns halted, 3 requests still pending")
		r.Start()
		r.wantConversation()
		r.wantPendingCardsWork()
		r.Await(0, "restored from a backup")
		r.AwaitCard(r.Tell(mate, "/run echo granted >> ran"), "echo granted")
		r.wantRan("plain deployed-v2 scheduled")
		r.wantPairingsAndAudit()
		if status, _ := r.Login.visit(r.Rig, http.MethodGet, "/chat", ""); status != http.StatusUnauthorized {
			t.Errorf("a login from before the restore got status %d", status)
		}
	})
}

func TestKillsDuringTheFirstStartLoseNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, newDatabase func() string) {
		guests := []int{firstGuest, firstGuest + guestCount/2, firstGuest + guestCount - 1}
		padded := func() *released {
			r, url := copyOf(t, "gateway.db"), newDatabase()
			r.edit(r.pad)
			r.install(url)
			configure(r.Rig, url, guests...)
			return r
		}
		trial := padded()
		began := time.Now()
		trial.Launch()
		trial.AwaitLog("gateway is ready")
		firstStart := time.Since(began)
		trial.Daemon.Kill()

		// Each kill comes later than the last, so that one which lets the migration end spoils few others.
		const kills = 8
		r, random := padded(), rand.New(rand.NewPCG(1, 2))
		for i := range kills {
			r.Launch()
			time.Sleep(time.Duration((float64(i) + random.Float64()) / kills * float64(firstStart)))
			r.Daemon.Kill()
		}
		r.Launch()
		r.AwaitLog("channel is connected", `"channel":"chat"`)
		r.wantWhole()
		for _, guest := range guests {
			var want []string
			for turn := range guestTurns {
				text := fmt.Sprintf("turn %d of %s", turn, r.Chat.User(guest))
				want = append(want, "user: "+text, "assistant: echo: "+text)
			}
			r.wantHistory(guest, want...)
		}
	})
}

const firstGuest, guestCount, guestTurns = 10, 300, 40

// pad gives each guest a conversation, so that a migration takes a moment.
func (r *released) pad(db *sql.DB) {
	const counter = `WITH RECURSIVE counter(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counter WHERE n + 1 < $1) `
	now := time.Now().UnixMilli()
	r.exec(db, counter+`INSERT INTO conversations (channel, chat, thread, agent, active_at)
		SELECT 'chat', $2 + n, '', 'default', $3 FROM counter`, guestCount, r.Chat.User(firstGuest), now)
	r.exec(db, counter+`INSERT INTO inbox (channel, message_key, conversation_id, sender, state, remembered, received_at, message, transcript)
		SELECT 'chat', text, id, chat, 'done', true, $3,
			json_object('key', text, 'chat', chat, 'kind', 'dm', 'sender', json_object('id', chat), 'text', text),
			json_array(json_object('role', 'user', 'text', text), json_object('role', 'assistant', 'text', 'echo: ' || text))
		FROM (SELECT n, id, chat, 'turn ' || n || ' of ' || chat AS text FROM counter, conversations WHERE channel = 'chat' AND chat >= $2)
		ORDER BY n, id`, guestTurns, r.Chat.User(firstGuest), now)
}

func (r *released) wantWhole() {
	r.wantConversation()
	r.wantPendingCardsWork()
	for _, queued := range []struct{ command, chat string }{{"echo queued", r.Chat.User(mate)}, {"echo behind", r.Chat.Group(0)}} {
		r.approve(r.AwaitCard(0, queued.command), queued.chat)
	}
	r.Await(r.Tell(mate, "/run echo granted >> ran"), "Exit code 0")
	r.wantRan("plain deployed-v2 scheduled queued behind granted")
	r.wantPairingsAndAudit()

	if _, page := r.Login.visit(r.Rig, http.MethodGet, "/audit?q=paired", ""); strings.Count(page, "<details") != 2 {
		r.T.Errorf("a search does not find the two pairings from before:\n%s", page)
	}
	status, page := r.Login.visit(r.Rig, http.MethodGet, "/chat", "")
	if status != http.StatusOK || !strings.Contains(page, "echo: a note from the console") {
		r.T.Errorf("the console's history is missing from a page with status %d:\n%s", status, page)
	}
	if status, page := r.Login.visit(r.Rig, http.MethodPost, "/chat", `{"text":"hello"}`); status != http.StatusOK {
		r.T.Errorf("the login cannot post: %d %s", status, page)
	}
}

func (r *released) wantConversation() {
	r.Await(0, "echo: this answer is still unsent")
	asked := r.wantHistory(talker,
		"user: the café opens at nine", "assistant: echo: the café opens at nine",
		"user: run expr 6 '*' 7", `assistant: execute_command{"command":"expr 6 '*' 7"}`,
		"tool: Exit code 0.\n42", "assistant: result: Exit code 0.\n42",
		"user: run touch refused", `assistant: execute_command{"command":"touch refused"}`,
		"tool: That command needs approval and was denied.", "assistant: (This turn ended without an answer from me.)",
		"user: this answer is still unsent", "assistant: echo: this answer is still unsent")
	if !asked.Contains("Earlier, the staging host was named heron.") || asked.Contains("it has two disks") {
		r.T.Errorf("the summary does not stand in for the first turns: %s", asked.Body)
	}
}

// wantHistory has a user write, and checks the messages that the model gets just before theirs.
func (r *released) wantHistory(user int, want ...string) modelsim.Request {
	r.T.Helper()
	question := "what did " + r.Chat.User(user) + " say?"
	r.Await(r.Tell(user, question), "echo: "+question)
	asked, err := r.Model.Await(r.Context(), func(req modelsim.Request) bool { return req.Last().Text == question })
	r.Must(err)
	var got []string
	for _, m := range asked.Messages[:len(asked.Messages)-1] {
		for _, call := range m.Calls {
			m.Text += call.Name + call.Arguments
		}
		got = append(got, m.Role+": "+m.Text)
	}
	if !slices.Equal(got[max(0, len(got)-len(want)):], want) {
		r.T.Errorf("the model got\n%q, want it to end with\n%q", got, want)
	}
	return asked
}

func (r *released) wantPendingCardsWork() {
	r.wantRan("")
	r.approve(r.Cards["plain"], r.Chat.User(mate))
	r.approve(r.Cards["named"], r.Chat.User(deployer))
	r.approve(r.Cards["scheduled"], r.Chat.Group(0))
}

// approve has the owner press a card, and waits for its command's result in chat and for the card's edit.
func (r *released) approve(card sim.Post, chat string) {
	r.T.Helper()
	if card.Chat != r.Chat.User(owner) {
		r.T.Errorf("a card went to %s, and not to the paired owner", card.Chat)
	}
	mark := r.Chat.Mark()
	r.Press(card, owner, "Approve")
	r.AwaitPost(mark, "the result of "+card.Text, func(p sim.Post) bool { return p.Chat == chat && strings.Contains(p.Text, "Exit code 0") })
	r.AwaitPost(mark, "the edit of "+card.Text, func(p sim.Post) bool {
		return p.Chat == card.Chat && p.ID == card.ID && strings.Contains(p.Text, "✅ Approved by") && len(p.Buttons) == 0
	})
}

func (r *released) wantRan(want string) {
	r.T.Helper()
	if got := strings.Join(strings.Fields(r.File("ran")), " "); got != want {
		r.T.Errorf("the commands that ran are %q, want %q", got, want)
	}
}

func (r *released) wantPairingsAndAudit() {
	r.cli([]string{"pair", "list"}, r.Chat.User(owner)+"  owner since", r.Chat.User(mate)+"  paired since")
	r.cli([]string{"audit", "verify"})
	exported := r.cli([]string{"audit", "export"}, r.audit...)
	_, since, _ := strings.Cut(exported, r.audit[len(r.audit)-1])
	if !strings.Contains(since, `"kind":"finished"`) {
		r.T.Errorf("the audit log has not grown:\n%s", exported)
	}
	file := filepath.Join(r.Dir, "audit.jsonl")
	r.Must(os.WriteFile(file, []byte(exported), 0o600))
	r.cli([]string{"audit", "verify", file}, "from entry 1 to")
}

// cli runs a subcommand, which must succeed and print all the fragments.
func (r *released) cli(line []string, fragments ...string) string {
	r.T.Helper()
	out, code := r.CLI(line...)
	if code != 0 || slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(out, f) }) {
		r.T.Fatalf("%q exited with %d and printed %q, want %q", line, code, out, fragments)
	}
	return out
}
