package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// These scenarios time a card, and its approval by each route.

// raise has a newcomer write text. It returns their chat, the card that comes of it, and how long that took.
func (s *subject) raise(text string) (chat string, card sim.Post, took time.Duration) {
	time.Sleep(4 * time.Second) // the approver's chat takes four messages in that time
	user, mark, began := s.newcomer(), s.chat.Mark(), time.Now()
	s.chat.Say(sim.Message{From: user, Text: text})
	card = s.awaitPost(mark, func(p sim.Post) bool {
		return p.Chat == s.chat.DM(s.chat.User(0)) && p.Edits == 0 && len(p.Buttons) > 0
	})
	return s.chat.DM(user), card, card.Time.Sub(began)
}

// approveEachWay times a message until its card, and then by each route the approval until the reply.
func (s *subject) approveEachWay(what, text, reply string, task bool) {
	button, flag := "Approve", "--task=false"
	if task {
		button, flag = "Approve task", "--task"
	}
	var toCard timings
	var medians []any
	for _, approve := range []func(card sim.Post){
		func(card sim.Post) { must(s.chat.Press(s.ctx, card, s.chat.User(0), button)) },
		func(card sim.Post) { s.cli("approvals", "approve", rig.RequestID(card.Text), flag) },
		func(card sim.Post) {
			s.post("/api/approval/resolve", fmt.Sprintf(`{"request_id": %q, "approved": true, "task": %t}`, rig.RequestID(card.Text), task))
		},
	} {
		medians = append(medians, repeat(rounds, func(int) time.Duration {
			chat, card, took := s.raise(text)
			toCard = append(toCard, took)
			began := time.Now()
			approve(card)
			return s.await(card.Seq, chat, reply).Time.Sub(began)
		}).median())
	}
	report(what+": message to card", toCard.median())
	report(what+": approval to answer", medians...)
}

// task times a task of many commands under one approval.
func (b *bench) task() {
	s := b.team("agent: {max_steps: 1000}")
	calls := several(8*b.scale, func(int) modelsim.Call { return modelsim.Run("ls -l /usr | grep -v " + word()).Calls[0] })
	s.play(calls...)
	s.approveEachWay(fmt.Sprintf("a task of %d pipelines", len(calls)), sentence(), "All done", true)
}

// diff times the card of a write that changes a file in 20 places.
func (b *bench) diff() {
	s := b.team("agent: {tools: [write_file]}")
	lines := slices.Collect(strings.Lines(prose(200 * b.scale)))
	s.model.Handle(func(_ context.Context, r modelsim.Request) modelsim.Reply {
		if r.Last().Role == modelsim.Tool {
			return modelsim.Reply{Text: "All done"}
		}
		check(os.WriteFile(filepath.Join(s.site.Workdir, "notes.txt"), []byte(strings.Join(lines, "")), 0o600))
		changed := slices.Clone(lines)
		for i := 0; i < len(changed); i += len(changed) / 20 {
			changed[i] = prose(1)
		}
		arguments := asJSON(map[string]string{"filepath": "notes.txt", "content": strings.Join(changed, "")})
		return modelsim.Reply{Calls: []modelsim.Call{{Name: "write_file", Arguments: arguments}}}
	})
	s.approveEachWay(fmt.Sprintf("20 changes in %d lines", len(lines)), sentence(), "All done", false)
}

// hosts times the card of a connection that a running command makes, past a long list of other hosts.
func (b *bench) hosts() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	b.atEnd(server.Close)
	listed := several(50*b.scale, func(int) string { return word() + "." + word() + ".test" })
	s := b.team("permissions: {allow: [curl *]}\nsandbox: {hosts: " + asJSON(listed) + "}")
	what := fmt.Sprintf("curl past %d hosts", len(listed))
	s.approveEachWay(what, "!run curl -sS "+server.Listener.Addr().String(), "reached", false)
	report(what+": explain", "", s.cliMedian("explain", "--channel", "chat", "--user", "U1", "--", "curl", server.URL))
}

// named times one of many named commands, each with an entry of `approvals`.
func (b *bench) named() {
	n := 20 * b.scale
	commands := several(n, func(i int) string {
		return fmt.Sprintf("  ship%d: {description: %s, run: 'echo shipped $1', params: [{name: version, pattern: 'v[0-9.]+'}]}\n", i, sentence())
	})
	entries := several(n, func(i int) string { return fmt.Sprintf("  - {when: {command: ship%d}, timeout: 10m}\n", i) })
	s := b.team("commands:\n" + strings.Join(commands, "") + "approvals:\n" + strings.Join(entries, ""))
	what := fmt.Sprintf("one of %d named commands", n)
	s.approveEachWay(what, fmt.Sprintf("!ship%d v1.4", n-1), "shipped v1.4", false)
	report("their list: !help, lint", s.askMedian("!help", "ship0"), s.cliMedian("lint"))
}
