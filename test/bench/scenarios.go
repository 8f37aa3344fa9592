package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

// platforms times a turn on the platforms that headline leaves out.
func (b *bench) platforms() {
	report("", "median", "p95", "CPU")
	for _, chat := range []sim.Platform{slacksim.New(), discordsim.New()} {
		b.scoped(func() {
			s := b.gateway(chat, open)
			s.start()
			t, cpu := s.converse("hello", "echo:")
			report(fmt.Sprintf("%s, message to reply", chat.Connection().Platform), t.median(), t.percentile(95), cpu)
			t, cpu = s.converse(strings.Repeat("some **long** text ", 100), "echo:")
			report(fmt.Sprintf("%s, 1,900 characters of Markdown", chat.Connection().Platform), t.median(), t.percentile(95), cpu)
			t, cpu = s.converse("run ls -l /usr | head -n 3", "total")
			report(fmt.Sprintf("%s, a pipeline of two programs", chat.Connection().Platform), t.median(), t.percentile(95), cpu)
		})
	}
}

// config times lint and reload with many channels. They have no tokens, so nothing connects.
func (b *bench) config() {
	s := b.gateway(telegramsim.New(), open)
	var others strings.Builder
	n := min(200*b.scale, 999) // a mapping holds at most 1,000 entries
	for i := range n - 1 {
		fmt.Fprintf(&others, "  c%d: {platform: telegram, token: \"\", allow_shell: true, owner_user_id: %d, allowed_users: [1, 2, 3]}\n", i, i+1)
	}
	s.configure(open, others.String())
	report(fmt.Sprintf("lint with %d channels", n), s.cliMedian("lint"))
	report("start to first poll", s.start())
	report("reload on SIGHUP", repeat(11, func(int) time.Duration { return s.reload() }).median())
}

// reload times a SIGHUP, until the log has its outcome.
func (s *subject) reload() time.Duration {
	log := must(os.Open(s.logPath()))
	defer log.Close()
	must(log.Seek(0, io.SeekEnd))
	began := time.Now()
	check(s.cmd.Process.Signal(syscall.SIGHUP))
	for fresh := ""; !strings.Contains(fresh, "config reloaded"); check(s.ctx.Err()) {
		time.Sleep(200 * time.Microsecond)
		fresh = fresh[max(len(fresh)-20, 0):] + string(must(io.ReadAll(log)))
	}
	return time.Since(began)
}

// output times a command that floods, and watches the memory.
func (b *bench) output() {
	s := b.gateway(telegramsim.New(), open)
	s.start()
	var took time.Duration
	peak := peakDuring(s.pid(), func() {
		took = s.ask(fmt.Sprintf("run yes some line of text | head -c %d", 500_000_000*b.scale), "result: Exit code 0")
	})
	report(fmt.Sprintf("%d MB of output: time, peak memory", 500*b.scale), took, peak)
}

// soak runs many turns and reloads on Slack, which has no overall rate, and watches for growth.
func (b *bench) soak() {
	const rounds, perRound = 200, 500
	s := b.gateway(slacksim.New(), open)
	s.start()
	report("turns, each a new conversation", "memory", "goroutines", "descriptors", "turns/s")
	var busy time.Duration
	for round := 1; round <= rounds*b.scale; round++ {
		for range perRound / 50 {
			busy += s.crowd(50)
		}
		s.ask("run true", "Exit code 0")
		s.reload()
		if every := rounds * b.scale / 10; round%every == 0 {
			_, goroutines, _ := strings.Cut(s.get("/metrics"), "\ngo_goroutines ")
			report(fmt.Sprintf("%d, with %d reloads", round*perRound, round), pss(s.pid()), strings.Fields(goroutines)[0],
				len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid())))), int(float64(every*perRound)/busy.Seconds()))
			busy = 0
		}
	}
}

// console times a message in the console's chat, until its page shows the reply.
func (b *bench) console() {
	s := b.gateway(telegramsim.New(), open)
	s.start()
	t := repeat(b.turns*b.scale, func(i int) time.Duration {
		began := time.Now()
		check(s.call(http.MethodPost, "/chat", "application/json", fmt.Sprintf(`{"text": "number %d."}`, i)).Body.Close())
		for !strings.Contains(s.get("/chat"), fmt.Sprintf("echo: number %d.", i)) {
			check(b.ctx.Err())
		}
		return time.Since(began)
	})
	report(fmt.Sprintf("%d messages in one chat: median, p95", len(t)), t.median(), t.percentile(95))
}
