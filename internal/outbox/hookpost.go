package outbox

import (
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
)

// Edits reports whether a channel can change a message that it has posted.
func (o *Outbox) Edits(channel string) bool {
	l := o.lane(channel)
	if l == nil {
		return false
	}
	_, edits := l.adapter.(channels.Editor)
	return edits
}

// ShowHookPost queues a hook's post, or an edit of it. [store.Tx.HookPostSent] is told how that ends.
func (o *Outbox) ShowHookPost(tx *store.Tx, to Recipient, post store.HookPost) error {
	var parts []channels.Part
	if l := o.lane(to.Channel); l != nil {
		parts = l.adapter.Format(o.mask.Mask(post.Text))
	}
	if len(parts) == 0 {
		return tx.HookPostSent(post.ID, channels.Posted{}, channels.Address{})
	}
	first := parcel{HookPost: post.ID, ThreadTitle: post.Thread}
	if post.At.ID != "" {
		first.Replaces, parts = &post.At, parts[:1]
	}
	for i, part := range parts {
		var p parcel
		if i == 0 {
			p = first
		}
		p.Text, p.continues = &part, i < len(parts)-1
		if err := add(tx, to, p, "", store.File{}); err != nil {
			return err
		}
	}
	return nil
}

// openThread returns the thread under a message that has just been posted, or nothing if it is to have none.
func (s sender) openThread(d store.Delivery, p parcel, at channels.Posted) channels.Address {
	threader, ok := s.lane.adapter.(channels.Threader)
	if !ok || p.ThreadTitle == "" || at.ID == "" {
		return channels.Address{}
	}
	thread, err := threader.OpenThread(s.finishing, at, p.ThreadTitle)
	if err != nil {
		s.log.Warn("no thread could be opened under a hook's post, so its work goes in the chat", where(d), zap.Error(err))
		return channels.Address{}
	}
	return thread
}
