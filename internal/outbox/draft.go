package outbox

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
)

const (
	draftDelay   = 500 * time.Millisecond // a quicker answer needs no sign of life
	draftTick    = 250 * time.Millisecond
	draftEvery   = time.Second
	typingEvery  = 4 * time.Second
	draftTimeout = 10 * time.Second
)

// Draft shows that an answer is on its way: first a typing sign, then one
// message that is edited as the answer grows. One goroutine uses it at a time.
type Draft struct {
	outbox *Outbox
	lane   *lane
	to     Recipient
	source atomic.Pointer[func() string]

	start   *time.Timer
	closing chan struct{}
	closed  chan struct{}

	// These belong to the draft's own goroutine until it has closed.
	posted          *channels.Posted
	shown           string
	hadText         bool
	nextTyping, due time.Time
}

// Draft starts a draft, which must be closed. It shows nothing in its first half second.
func (o *Outbox) Draft(ctx context.Context, to Recipient) *Draft {
	d := &Draft{outbox: o, lane: o.lane(to.Channel), to: to, closing: make(chan struct{}), closed: make(chan struct{})}
	d.start = time.AfterFunc(draftDelay, func() { d.run(context.WithoutCancel(ctx)) })
	return d
}

// Stream shows a reply's text so far.
func (d *Draft) Stream(text string) {
	if d.lane == nil {
		return
	}
	if streamer, ok := d.lane.adapter.(channels.Streamer); ok {
		streamer.Stream(d.to.Address, d.outbox.mask.MaskPartial(text))
		return
	}
	d.Show(func() string { return d.outbox.mask.MaskPartial(text) })
}

// Show has the draft ask source for its Markdown, whenever there is room for an edit.
func (d *Draft) Show(source func() string) { d.source.Store(&source) }

// Close ends the draft, and returns the message that it has posted, or nil.
func (d *Draft) Close() *channels.Posted {
	if d.start.Stop() {
		return nil
	}
	close(d.closing)
	<-d.closed
	return d.posted
}

func (d *Draft) run(ctx context.Context) {
	defer close(d.closed)
	tick := time.NewTicker(draftTick)
	defer tick.Stop()
	for d.lane != nil {
		err := d.refresh(ctx, time.Now())
		if err != nil {
			d.outbox.log.Debug("a draft failed", zap.String("channel", d.to.Channel), zap.Int64("turn", d.to.Turn), zap.Error(err))
			// A post that failed may have landed, and another would be a second copy.
			refusal, ok := errors.AsType[*channels.Error](err)
			if !ok || refusal.RetryAfter == 0 {
				return
			}
			d.due = time.Now().Add(refusal.RetryAfter)
		}
		select {
		case <-tick.C:
		case <-d.closing:
			return
		}
	}
}

func (d *Draft) refresh(ctx context.Context, now time.Time) error {
	if now.Before(d.due) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, draftTimeout)
	defer cancel()
	editor, canEdit := d.lane.adapter.(channels.Editor)
	text := ""
	if source := d.source.Load(); source != nil && canEdit {
		text = (*source)()
	}
	if text == "" {
		return d.typing(ctx, now)
	}
	if !d.hadText { // an answer that is about to be whole needs no draft and edit
		d.hadText = true
		return nil
	}
	if text == d.shown || !d.chatIsClear(ctx) || !d.lane.spare(now) || !d.lane.chat(d.to.Chat, d.to.Direct).spare(now, chatShare) {
		return nil
	}
	parts := d.lane.adapter.Format(d.outbox.mask.Mask(text))
	if len(parts) == 0 {
		return nil
	}
	d.shown, d.due = text, now.Add(draftEvery)
	m := channels.Outgoing{To: d.to.Address, ReplyTo: d.to.ReplyTo, Text: &parts[0]}
	if d.posted != nil {
		return editor.Edit(ctx, *d.posted, m)
	}
	at, err := d.lane.adapter.Send(ctx, m)
	if err == nil {
		d.posted = &at
	}
	return err
}

// chatIsClear keeps a draft from overtaking, or delaying, what is stored for its chat.
func (d *Draft) chatIsClear(ctx context.Context) bool {
	_, err := d.outbox.store.Read(ctx).NextDelivery(d.to.Channel, d.to.Chat)
	return errors.Is(err, store.ErrNotFound)
}

func (d *Draft) typing(ctx context.Context, now time.Time) error {
	typist, ok := d.lane.adapter.(channels.Typist)
	if !ok || d.posted != nil || now.Before(d.nextTyping) || !d.lane.spare(now) {
		return nil
	}
	d.nextTyping = now.Add(typingEvery)
	return typist.Typing(ctx, d.to.Address)
}
