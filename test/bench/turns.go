package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// These scenarios time what makes a turn longer.

// runbooks times a turn that reads one of many skills, and their list.
func (b *bench) runbooks() {
	s := b.team("")
	n := min(20*b.scale, 200) // the most that are loaded
	for i := range n {
		dir := filepath.Join(filepath.Dir(s.site.Config), ".gateway", "skills", fmt.Sprint("book", i))
		check(os.MkdirAll(dir, 0o700))
		text := fmt.Sprintf("---\nname: book%d\ndescription: %s\n---\n%s", i, sentence(), prose(100))
		check(os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o600))
	}
	s.stop()
	s.start()
	s.play(modelsim.Call{Name: "read_skill", Arguments: `{"name": "book0"}`})
	what := fmt.Sprintf("%d runbooks: ", n)
	report(what+"a turn that reads one", s.askMedian("help me", "All done"), s.cliMedian("run", "help me"))
	report(what+"list", s.askMedian("!skills", "book0"), s.cliMedian("skills", "list", "--channel", "chat"))
}

// budget times turns under a budget, and the accounts, once many people have spent tokens.
func (b *bench) budget() {
	s := b.team("agent: {budget: {daily_tokens: 1000000000, daily_tokens_per_person: 1000000}}")
	for range 2 * b.scale {
		s.crowd(50)
	}
	what := fmt.Sprintf("%d people under a budget: ", 100*b.scale)
	report(what+"a turn", s.askMedian("hello", "echo:"))
	report(what+"usage", s.askMedian("!usage", "oday"), s.cliMedian("usage"), s.getMedian("/api/usage"))
}

// thread times a mention in a thread whose earlier messages the model must be given.
func (b *bench) thread() {
	s := b.team("")
	s.play()
	n := 5 * b.scale
	report(fmt.Sprintf("a mention after %d messages in a thread", n), repeat(11, func(i int) time.Duration {
		in := s.chat.Thread(s.chat.Group(i))
		for j := range n {
			check(s.chat.AwaitAck(s.ctx, s.chat.Say(sim.Message{From: s.chat.User(1 + j%5), In: in, Text: prose(3)})))
		}
		mark, began := s.chat.Mark(), time.Now()
		s.chat.Say(sim.Message{From: s.chat.User(1), In: in, Mention: true, Text: sentence()})
		return s.await(mark, in.Chat, "All done").Time.Sub(began)
	}).median())
}

// stream times a long answer that arrives word by word through the Responses API.
func (b *bench) stream() {
	s := b.team("agent: {api: responses}")
	chunks := several(300*b.scale, func(int) modelsim.Chunk { return modelsim.Chunk{Text: word() + " "} })
	s.model.Handle(func(context.Context, modelsim.Request) modelsim.Reply {
		return modelsim.Reply{Text: "Well: ", Chunks: chunks}
	})
	report(fmt.Sprintf("an answer of %d streamed words", len(chunks)), s.askMedian("hello", "Well:"), s.cliMedian("run", "hello"))
}
