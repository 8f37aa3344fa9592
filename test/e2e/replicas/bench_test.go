package replicas_test

import (
	"fmt"
	"strings"
	"testing"

	"gateway/test/sim"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/slacksim"
)

// BenchmarkTurns has a stand-in model answer messages from Slack, where only
// each chat's pace is limited. Every commit waits for the disk.
func BenchmarkTurns(b *testing.B) {
	const users, inFlight = 2000, 128
	for _, tt := range []struct {
		name     string
		replicas int
	}{{"sqlite", 1}, {"postgres", 1}, {"postgres", 2}} {
		b.Run(fmt.Sprintf("%s/replicas=%d", tt.name, tt.replicas), func(b *testing.B) {
			// The channel's holder keeps the turns that it has workers for, so there must be fewer of those than turns.
			gateway := fmt.Sprintln("max_concurrent_runs:", inFlight/4/tt.replicas)
			if tt.name == "postgres" {
				gateway += database(pgtest.Start(b, "fsync=on").Database(b), "1m")
			}
			f := newFleet(b, slacksim.New(), tt.replicas, users, gateway)
			sent, mark := 0, 0
			send := func() {
				f.Tell(sent%users, "hello")
				sent++
			}
			for range inFlight {
				send()
			}
			for b.Loop() {
				mark = f.AwaitPost(mark, "an answer", func(p sim.Post) bool { return p.Edits == 0 && strings.HasPrefix(p.Text, "echo:") }).Seq
				send()
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "turns/s")
			if last := f.replicas[tt.replicas-1]; tt.replicas > 1 {
				b.ReportMetric(100*float64(strings.Count(last.Daemon.Log(), "turn ended"))/float64(sent), "%on-second")
			}
		})
	}
}
