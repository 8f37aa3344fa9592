package outbox

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

// stuckAfter is how long a delivery fails before its queue counts as stuck.
const stuckAfter = 5 * time.Second

// trouble reports the failures of one queue, so that an outage is one line in the log and not one for each try.
type trouble struct {
	queue store.Queue
	list  *stuck.List
	log   *zap.Logger

	mu    sync.Mutex
	since map[int64]time.Time // when each delivery that is being retried first failed
}

func (t *trouble) name() string {
	if t.queue.Files {
		return t.queue.Channel + " (files)"
	}
	return t.queue.Channel
}

// failed notes an attempt that will be repeated after pause.
func (t *trouble) failed(d store.Delivery, err error, pause time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	level := zap.DebugLevel
	if len(t.since) == 0 {
		level = zap.WarnLevel
	}
	t.log.Log(level, "a message will be retried", where(d), zap.Duration("after", pause), zap.Error(err))
	if _, known := t.since[d.ID]; !known {
		t.since[d.ID] = time.Now()
	}
	switch {
	case channels.IsFinal(err): // and yet worth keeping, so the credentials are at fault
		t.list.Report(stuck.Outbox, t.name(), err, "give the channel a token that works; what waits is then sent")
	case time.Since(t.since[d.ID])+pause >= stuckAfter:
		t.list.Report(stuck.Outbox, t.name(), err, "check the platform's status, and this host's network and proxy; what waits is sent when it can be")
	}
}

// ended notes that a delivery is no longer being tried.
func (t *trouble) ended(d store.Delivery) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, failing := t.since[d.ID]; failing {
		if delete(t.since, d.ID); len(t.since) == 0 {
			t.list.Clear(stuck.Outbox, t.name())
		}
	}
}
