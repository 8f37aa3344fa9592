package ssh

import (
	"time"

	"go.uber.org/zap"
)

// NewHastyPool returns a pool that waits only so long for a server, and checks each connection before use.
func NewHastyPool(limit, idle time.Duration) *Pool {
	t := defaultTiming
	t.connect, t.probe, t.fresh, t.idle = limit, limit, 0, idle
	return newPool(zap.NewNop(), t)
}
