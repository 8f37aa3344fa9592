package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

const longOutput = "/run seq 1500000" // 10.4 MiB

func (s *subject) startBounded() {
	s.start()
	s.bound()
}

// peak is the most memory that the daemon itself has had.
func (s *subject) peak() memory { return memory(procNumber(s.pid(), "status", "VmHWM:")) }

func (s *subject) until(done func() bool) {
	for ; !done(); check(s.ctx.Err()) {
		time.Sleep(20 * time.Millisecond)
	}
}

// atOnce has n newcomers say the same, and waits for a reply with the given text to each.
func (s *subject) atOnce(n int, m sim.Message, reply string) {
	mark := s.chat.Mark()
	var chats []string
	for range n {
		m.From = s.newcomer()
		chats = append(chats, s.chat.DM(m.From))
		s.chat.Say(m)
	}
	for _, chat := range chats {
		must(s.chat.AwaitAfter(s.ctx, mark, func(p sim.Post) bool { return p.Chat == chat && strings.Contains(p.Text, reply) }))
	}
}

// bystander times answers while one person has many threads open, and then many people too, on a provider that hangs.
func (b *bench) bystander() {
	chat, hanging := slacksim.New(), modelsim.Start(modelsim.Options{NoRecord: true})
	b.atEnd(hanging.Close)
	hanging.Handle(func(ctx context.Context, _ modelsim.Request) modelsim.Reply {
		<-ctx.Done()
		return modelsim.Reply{}
	})
	s := b.gateway(chat, open)
	s.configure(open+"\nrouting: {dm: healthy, default: hanging}",
		fmt.Sprintf("agents:\n  healthy: {}\n  hanging: {base_url: %q, api_key: another-key}\n", hanging.URL()))
	s.startBounded()
	b.atEnd(func() { _ = s.cmd.Process.Kill() }) // its turns would not drain
	flood := func(n int, from func() string) {
		for i := range n {
			id := chat.Say(sim.Message{From: from(), In: chat.Thread(chat.Group(i % 10)), Mention: true, Text: "hello"})
			check(chat.AwaitAck(b.ctx, id))
		}
	}
	measure := func(load string) {
		for _, kind := range [][3]string{{"an answer", "hello", "echo:"}, {"/run", "!run true", "Exit code 0"}} {
			t := repeat(min(b.turns, 100), func(int) time.Duration { return s.ask(kind[1], kind[2]) })
			report(kind[0]+", "+load, t.median(), t.percentile(95))
		}
	}
	report("", "median", "p95")
	measure("with no load")
	flooder := s.newcomer()
	flood(800, func() string { return flooder })
	measure("beside one person's 800 threads")
	flood(260, s.newcomer)
	measure("beside 260 more people")
}

// backlog watches the memory while long outputs wait for a platform that refuses uploads, and while they drain.
func (b *bench) backlog() {
	chat, n := telegramsim.New(), 40*b.scale
	chat.DivertUploads(func(context.Context, int64) int { return http.StatusGatewayTimeout })
	s := b.gateway(chat, open)
	s.startBounded()
	for range n / 4 {
		s.atOnce(4, sim.Message{Text: longOutput}, "goes to the chat as")
	}
	report(fmt.Sprintf("%d long outputs waiting: peak memory", n), s.peak())

	s.stop()
	var sent atomic.Int64
	chat.DivertUploads(func(context.Context, int64) int {
		sent.Add(1)
		return http.StatusOK
	})
	began := time.Now()
	s.startBounded()
	s.until(func() bool { return sent.Load() >= int64(n) })
	report("sent after a restart: peak memory, time", s.peak(), time.Since(began))
}

// bulk watches the memory while many large things pass through at once.
func (b *bench) bulk() {
	b.scoped(func() {
		chat, n := telegramsim.New(), 30*b.scale
		var sent atomic.Int64
		chat.DivertUploads(func(context.Context, int64) int {
			sent.Add(1)
			return http.StatusOK
		})
		s := b.gateway(chat, open)
		s.startBounded()
		s.atOnce(n, sim.Message{Text: longOutput}, "goes to the chat as")
		s.until(func() bool { return sent.Load() >= int64(n) })
		report(fmt.Sprintf("%d long outputs at once: peak memory", n), s.peak())
	})

	image, n := make([]byte, 5<<20), 20*b.scale
	must(rand.NewChaCha8([32]byte{}).Read(image))
	copy(image, "\x89PNG\r\n\x1a\n")
	s := b.gateway(telegramsim.New(), open)
	var arrived atomic.Int64
	s.model.Handle(func(_ context.Context, r modelsim.Request) modelsim.Reply {
		arrived.Add(1)
		s.until(func() bool { return arrived.Load() >= int64(n) })
		return modelsim.Reply{Text: fmt.Sprint("images: ", len(r.Last().Images))}
	})
	s.startBounded()
	s.atOnce(n, sim.Message{Text: "look", File: &sim.File{Name: "a.png", MIME: "image/png", Data: image}}, "images: 1")
	report(fmt.Sprintf("%d images of 5 MiB at once: peak memory", n), s.peak())
}

// longTurn counts the bytes that a turn of many calls has the disk write.
func (b *bench) longTurn() {
	report("", "written", "against 50")
	var first int
	for _, calls := range []int{50, 100, 200} {
		b.scoped(func() {
			s := b.gateway(telegramsim.New(), open)
			s.configure(open, "agent: {max_steps: 300}\n")
			var made atomic.Int64
			s.model.Handle(func(context.Context, modelsim.Request) modelsim.Reply {
				if made.Add(1) > int64(calls) {
					return modelsim.Reply{Text: "all done"}
				}
				return modelsim.Run("seq 1500")
			})
			s.startBounded()
			before := procNumber(s.pid(), "io", "write_bytes:")
			s.atOnce(1, sim.Message{Text: "go"}, "all done")
			written := procNumber(s.pid(), "io", "write_bytes:") - before
			first = cmp.Or(first, written)
			report(fmt.Sprintf("a turn of %d calls", calls), memory(written>>10), fmt.Sprintf("%.1f times", float64(written)/float64(first)))
		})
	}
}
