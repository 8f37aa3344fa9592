package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/slacksim"
)

// edit runs SQL on the store of a stopped gateway. In it, the table n counts from 1 to $1.
func (s *subject) edit(count int, statements ...string) {
	db := must(sql.Open("sqlite", filepath.Join(s.site.State, "gateway.db")))
	defer db.Close()
	for _, statement := range statements {
		must(db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1) `+statement, count))
	}
}

// copyTurns copies each stored turn, as one already summarised unless it is among the last 30.
const copyTurns = `INSERT INTO inbox (channel, message_key, conversation_id, sender, state, remembered, received_at, message)
	SELECT channel, message_key || '/' || i, conversation_id, sender, state, i > $1 - 30, received_at, message FROM n, inbox ORDER BY i`

// copyTranscripts gives each of those copies the transcript of its original.
const copyTranscripts = `INSERT INTO transcripts SELECT copy.id, position, entries FROM n, transcripts JOIN inbox original ON original.id = turn_id
	JOIN inbox copy ON copy.channel = original.channel AND copy.message_key = original.message_key || '/' || i`

// history compares turns in short and in long conversations.
func (b *bench) history() {
	const people = 40
	for _, messages := range []int{100, 10_000 * b.scale} {
		b.scoped(func() {
			s := b.gateway(slacksim.New(), open)
			s.start()
			s.crowd(people)
			s.stop()
			s.edit(messages/2-1, copyTurns, copyTranscripts)
			s.start()
			t := repeat(people*5, func(i int) time.Duration {
				time.Sleep(30 * time.Millisecond)
				user, mark, began := s.chat.User(1+i%people), s.chat.Mark(), time.Now()
				s.chat.Say(sim.Message{From: user, Text: "hello"})
				return s.await(mark, s.chat.DM(user), "echo:").Time.Sub(began)
			})
			report(fmt.Sprintf("a turn after %d stored messages, median", messages), t.median())
		})
	}
}

// store times the daemon and every command that reaches it, on a large store.
func (b *bench) store() {
	s := b.gateway(slacksim.New(), open)
	s.start()
	s.ask("run true", "Exit code 0")
	for range 200 * b.scale {
		s.crowd(50)
	}
	s.stop()
	s.edit(49, copyTurns, copyTranscripts)
	fmt.Printf("  %d idle conversations, %d messages\n", 10_000*b.scale, 1_000_000*b.scale)
	report("start to first poll", s.start())
	time.Sleep(5 * time.Second)
	report("idle memory; of that, not pages of the binary", pss(s.pid()), ownMemory(s.pid()))
	t, _ := s.converse("hello", "echo:")
	report("message to reply, median", t.median())
	for _, args := range []string{"version", "lint", "status", "approvals list", "pair list", "grants list", "audit list", "audit verify",
		"audit export", "console", "config provenance", "tools list", "channels reconnect chat", "explain --channel chat --user U1 -- true"} {
		report("gateway "+args, s.cliMedian(strings.Fields(args)...))
	}
	s.changes()
	file := filepath.Join(s.site.Dir, "backup.db")
	report("gateway backup: time, size", s.cli("backup", file), memory(must(os.Stat(file)).Size()/1024))
	s.stop()
	report("gateway restore", s.cli("restore", file))
	if b.postgres != "" {
		check(s.site.WriteConfig(fmt.Sprintf("gateway: {database_url: %q}", b.postgres)))
		report("gateway move", s.cli("move"))
	}
}

// changes times the commands that change something, once each, and doctor.
func (s *subject) changes() {
	owner, user := s.chat.User(0), s.newcomer()
	s.configure(fmt.Sprintf("unknown_user_policy: pair\nallow_shell: true\nowner_user_id: %q\nallowed_users: []", owner), "")
	s.reload()
	once := func(args ...string) { report("gateway "+strings.Join(args[:min(2, len(args))], " "), s.cli(args...)) }
	elicit := func(text, from, reply string) sim.Post {
		mark := s.chat.Mark()
		s.chat.Say(sim.Message{From: user, Text: text})
		return s.await(mark, s.chat.DM(from), reply)
	}
	find := func(pattern string, p sim.Post) string {
		return regexp.MustCompile(pattern).FindStringSubmatch(p.Text)[1]
	}

	once("pair", "approve", find(`pair approve (\w+)`, elicit("hello", user, "pair approve")))
	for _, choice := range []string{"approve", "deny"} {
		once("approvals", choice, rig.RequestID(elicit("!run echo "+choice, owner, "echo "+choice).Text))
	}
	must(s.chat.Press(s.ctx, elicit("!run echo grant", owner, "echo grant"), owner, "Approve for 1 h"))
	once("grants", "revoke", find(`(grt-\w+)`, elicit("!grants", user, "grt-")))
	once("pair", "revoke", "chat", user)
	once("channels", "pause", "chat")
	once("channels", "resume", "chat")
	once("audit", "prune", "--before", "1s")
	once("doctor")
}
