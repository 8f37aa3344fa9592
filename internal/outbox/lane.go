package outbox

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"gateway/channels"
)

const (
	maxInFlight = 32
	// What is not stored goes only while this part of a limit, at most, is in use.
	channelShare, chatShare = 5, 2
)

// lane paces one adapter's sends.
type lane struct {
	adapter  channels.Adapter
	limits   channels.Limits
	overall  window
	drafts   window
	inFlight chan struct{}
	serving  atomic.Bool

	mu      sync.Mutex
	chats   map[string]*window
	sweepAt int
}

func newLane(adapter channels.Adapter) *lane {
	limits := adapter.Limits()
	return &lane{
		adapter: adapter, limits: limits, overall: window{pace: limits.Overall}, drafts: window{pace: limits.Drafts},
		inFlight: make(chan struct{}, maxInFlight), chats: map[string]*window{},
	}
}

func (l *lane) fitsCard(command string) bool { return channels.Units(command) <= l.limits.CardCommand }

func (l *lane) chat(id string, direct bool) *window {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.chats) > l.sweepAt {
		now := time.Now()
		maps.DeleteFunc(l.chats, func(_ string, w *window) bool { return w.idle(now) })
		l.sweepAt = 2*len(l.chats) + 256
	}
	if l.chats[id] == nil {
		l.chats[id] = &window{pace: l.limits.PerGroup}
		if direct {
			l.chats[id].pace = l.limits.PerDM
		}
	}
	return l.chats[id]
}

// paced calls send once the chat's and the channel's limits allow.
func (l *lane) paced(ctx context.Context, chat string, direct bool, send func() error) error {
	if err := l.chat(chat, direct).wait(ctx); err != nil {
		return err
	}
	select {
	case l.inFlight <- struct{}{}:
		defer func() { <-l.inFlight }()
	case <-ctx.Done():
	}
	if err := l.overall.wait(ctx); err != nil {
		return err
	}
	return send()
}

// spare takes room for a call that is not stored, if the channel has plenty.
func (l *lane) spare(now time.Time) bool { return l.overall.spare(now, channelShare) }

// hasSpare saves a draft the work of preparing a call that spare would refuse.
func (l *lane) hasSpare(now time.Time) bool { return l.overall.hasSpare(now, channelShare) }
