package supervisor

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default, Go lets garbage grow as large as all that is in use, which doubles the cost of each waiting
// turn in a burst. A lower GOGC would instead have a quiet daemon collect its small heap every few turns.
const (
	garbageAllowed   = 2 << 20 // bytes, where that lies between the two percentages
	leastGCPercent   = 25
	defaultGCPercent = 100
)

// paceCollector sets GOGC anew after each garbage collection, unless the operator has set it.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(defaultGCPercent)
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for awaitCollection(ctx) {
		metrics.Read(inUse)
		debug.SetGCPercent(gcPercent(inUse[0].Value.Uint64() + inUse[1].Value.Uint64()))
	}
}

func gcPercent(inUse uint64) int {
	return max(leastGCPercent, int(defaultGCPercent*garbageAllowed/max(inUse, garbageAllowed)))
}

// awaitCollection returns true after the next garbage collection, or false when ctx ends.
func awaitCollection(ctx context.Context) bool {
	collected := make(chan struct{})
	// A pointer, since Go packs other small values together, and a neighbour could keep this one alive.
	runtime.AddCleanup(new(*byte), func(c chan struct{}) { close(c) }, collected)
	select {
	case <-collected:
		return true
	case <-ctx.Done():
		return false
	}
}
