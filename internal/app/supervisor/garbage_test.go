package supervisor

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

func TestGarbageIsBoundedOnlyOnceMuchIsInUse(t *testing.T) {
	for inUse, want := range map[uint64]int{0: 100, 2 << 20: 100, 4 << 20: 50, 8 << 20: 25, 8 << 30: 25} {
		if got := gcPercent(inUse); got != want {
			t.Errorf("with %d MiB in use, GOGC is %d, want %d", inUse>>20, got, want)
		}
	}
}

func TestTheCollectorFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() { paceCollector(ctx) })
	collectUntil := func(what string, reached func(percent uint64) bool) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for metrics.Read(percent); !reached(percent[0].Value.Uint64()); metrics.Read(percent) {
			if ctx.Err() != nil {
				t.Fatalf("%s, GOGC stays at %d", what, percent[0].Value.Uint64())
			}
			runtime.GC()
		}
	}

	burst := make([]byte, 32<<20)
	collectUntil("in a burst", func(percent uint64) bool { return percent == leastGCPercent })
	runtime.KeepAlive(burst)
	collectUntil("after it", func(percent uint64) bool { return percent > leastGCPercent })
}

func TestTheOperatorsGOGCIsLeftAlone(t *testing.T) {
	t.Setenv("GOGC", "200")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if paceCollector(ctx); ctx.Err() != nil {
		t.Error("the collector was paced")
	}
}
