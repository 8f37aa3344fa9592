package replicas_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

func TestOneReplicaTailsAndStopsTheJobOfAnother(t *testing.T) {
	t.Parallel()
	f := newFleet(t, telegramsim.New(), 2, 2, database(pgtest.Database(t), "1m")+"max_concurrent_runs: 1")
	holder, runner := f.replicas[0], f.replicas[1]
	f.begin(0, "busy") // the channel's holder has no worker left
	start := func() (id string) {
		id = rig.RequestID(f.Await(f.Tell(1, "/run --background echo out-$((6*7)); sleep 120"), "Started in the background").Text)
		runner.AwaitLog("request started", id)
		wait.Until(t, "the other replica has the job's output", func() bool {
			out, _ := holder.CLI("jobs", "tail", id)
			return strings.Contains(out, "out-42")
		})
		return id
	}

	id := start()
	f.Await(f.Tell(1, "/tail "+id), "running as the job", "out-42")
	f.Await(f.Tell(1, "/stop "+id), "Job "+id+" has ended", "out-42", "someone stopped")

	id = start()
	mark := f.Chat.Mark()
	if out, code := holder.CLI("jobs", "stop", id); code != 0 {
		t.Fatalf("gateway jobs stop: %s", out)
	}
	f.Await(mark, "Job "+id+" has ended", "someone stopped")
	if out, _ := runner.CLI("jobs", "list"); strings.Contains(out, "sleep 120") || !strings.Contains(out, "busy") {
		t.Errorf("the list should have only the holder's command:\n%s", out)
	}
	f.release("busy")
}
