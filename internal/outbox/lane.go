package outbox

import (
	"context"
	"sync/atomic"
	"time"

	"gateway/channels"
	"gateway/internal/store"
)

const (
	maxInFlight = 32
	maxUploads  = 8 // on top of maxInFlight
	// Drafts and typing signs are sent only while less than a fifth of the channel's rate limit is in use,
	// and half of the chat's, so that replies always have room.
	channelShare, chatShare = 5, 2
)

// lane paces one adapter's sends.
type lane struct {
	adapter  channels.Adapter
	limits   channels.Limits
	overall  window
	drafts   window
	inFlight slots
	uploads  slots
	sent     atomic.Int64 // counts the messages that the platform has taken
	serving  atomic.Bool

	chats   recent[string, *window]
	people  recent[string, *share]
	members recent[member, *window]
}

func newLane(adapter channels.Adapter) *lane {
	limits, uploads := adapter.Limits(), maxUploads
	if limits.BuffersUploads { // a second would wait for memory, and other channels' files behind it
		uploads = 1
	}
	return &lane{
		adapter: adapter, limits: limits, overall: window{pace: limits.Overall}, drafts: window{pace: limits.Drafts},
		inFlight: make(slots, maxInFlight), uploads: make(slots, uploads),
	}
}

func (l *lane) fitsCard(command string) bool { return channels.Units(command) <= l.limits.CardCommand }

func (l *lane) chat(id string, direct bool) *window {
	return l.chats.get(id, func() *window {
		if direct {
			return &window{pace: l.limits.PerDM}
		}
		return &window{pace: l.limits.PerGroup}
	})
}

// paced calls send once the chat's and the channel's limits allow. A file and a message never wait for the same slot.
func (l *lane) paced(ctx context.Context, d store.Delivery, send func() error) error {
	if err := l.chat(d.Chat, d.Direct).wait(ctx); err != nil {
		return err
	}
	own, common := l.share(d.Person).sends, l.inFlight
	if d.File.ID != "" {
		own, common = l.share(d.Person).uploads, l.uploads
	}
	return own.with(ctx, func() error {
		return common.with(ctx, func() error {
			if err := l.overall.wait(ctx); err != nil {
				return err
			}
			return send()
		})
	})
}

// spare takes room in the channel's rate limit for a draft or a typing sign, if there is plenty.
func (l *lane) spare(now time.Time) bool { return l.overall.spare(now, channelShare) }

// hasSpare saves a draft the work of preparing a call that spare would refuse.
func (l *lane) hasSpare(now time.Time) bool { return l.overall.hasSpare(now, channelShare) }
