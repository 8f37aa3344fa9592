package replicas_test

import (
	"bytes"
	"fmt"
	"testing"

	"gateway/test/sim"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/telegramsim"
)

func TestOneReplicaSendsTheFileOfAnother(t *testing.T) {
	t.Parallel()
	f := newFleet(t, telegramsim.New(), 2, 2, database(pgtest.Database(t), "1m")+"max_concurrent_runs: 1")
	f.begin(0, "busy") // the channel's holder has no worker left
	mark := f.Tell(1, "/run seq 200000")
	got := f.AwaitPost(mark, "a file", func(p sim.Post) bool { return p.File != nil }).File.Data
	f.replicas[1].AwaitLog("request started")
	var want []byte
	for i := range 200000 {
		want = fmt.Appendln(want, i+1)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("the file has %d bytes, and is not the %d of the output", len(got), len(want))
	}
	f.release("busy")
}

func TestAResultArrivesWithoutItsFileOverASlowLink(t *testing.T) {
	t.Parallel()
	wire := pgtest.NewWire(t, pgtest.Database(t))
	f := newFleet(t, telegramsim.New(), 1, 2, "database_url: '"+wire.URL+"'")
	wire.Throttle(500_000)
	mark := f.Tell(0, "/run seq 1500000")
	answer := f.Await(f.Tell(1, "hello"), "echo: hello")
	if result := f.Await(mark, "1500000", "Exit code 0", "not attached", "did not take it in time"); result.Seq < answer.Seq {
		t.Error("a bystander waited for the file")
	}
}
