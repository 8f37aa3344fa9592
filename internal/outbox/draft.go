package outbox

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config/secret"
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
	outbox   *Outbox
	lane     *lane
	to       Recipient
	isStatus bool // it is the turn's status message, which outlasts the draft
	source   atomic.Pointer[func() string]
	streamed secret.Growing

	// A timer drives the draft, so that one that waits holds no goroutine.
	mu              sync.Mutex // held for the whole of a tick
	timer           *time.Timer
	closed          bool
	posted          *channels.Posted
	shown           string
	hadText         bool
	nextTyping, due time.Time
}

// Draft starts a draft, which must be closed. It shows nothing in its first half second.
func (o *Outbox) Draft(ctx context.Context, to Recipient) *Draft { return o.draft(ctx, to, false) }

func (o *Outbox) draft(ctx context.Context, to Recipient, isStatus bool) *Draft {
	d := &Draft{outbox: o, lane: o.lane(to.Channel), to: to, isStatus: isStatus, hadText: isStatus, streamed: o.mask.Growing()}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timer = time.AfterFunc(draftDelay, func() { d.tick(context.WithoutCancel(ctx)) })
	return d
}

// Stream shows a reply's text so far.
func (d *Draft) Stream(text string) {
	if d.lane == nil {
		return
	}
	if streamer, ok := d.lane.adapter.(channels.Streamer); ok {
		streamer.Stream(d.to.Address, d.streamed.Mask(text))
		return
	}
	d.Show(func() string { return d.outbox.mask.MaskPartial(text) })
}

// Show has the draft ask source for its Markdown, whenever there is room for an edit.
func (d *Draft) Show(source func() string) { d.source.Store(&source) }

// Close ends the draft, and returns the message that it has posted, or nil.
func (d *Draft) Close() *channels.Posted {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.timer.Stop()
	return d.posted
}

func (d *Draft) tick(ctx context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || d.lane == nil {
		return
	}
	pause := draftTick
	if d.isStatus { // which reads the store each time
		pause = draftEvery
	}
	if err := d.refresh(ctx, time.Now()); err != nil {
		d.outbox.log.Debug("a draft failed", zap.String("channel", d.to.Channel), zap.Int64("turn", d.to.Turn), zap.Error(err))
		// A post that failed may have landed, and another would be a second copy.
		asked := channels.RetryAfter(err)
		if asked == 0 {
			return
		}
		pause = max(pause, asked)
	}
	d.timer.Reset(pause)
}

func (d *Draft) refresh(ctx context.Context, now time.Time) error {
	if now.Before(d.due) || !d.lane.hasSpare(now) {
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
	if !d.lane.drafts.hasSpare(now, 1) {
		return nil
	}
	if text == d.shown || !d.chatIsClear(ctx) || !d.lane.chat(d.to.Chat, d.to.Direct).spare(now, chatShare) || !d.lane.spare(now) {
		return nil
	}
	parts := d.lane.adapter.Format(d.outbox.mask.Mask(text))
	if len(parts) == 0 || !d.lane.drafts.spare(now, 1) {
		return nil
	}
	m := channels.Outgoing{To: d.to.Address, ReplyTo: d.to.ReplyTo, Text: &parts[0]}
	if err := d.put(ctx, editor, m); err != nil {
		return err
	}
	d.shown, d.due = text, now.Add(draftEvery)
	return nil
}

// put edits the draft's message, or posts it if there is none.
func (d *Draft) put(ctx context.Context, editor channels.Editor, m channels.Outgoing) (err error) {
	if d.posted == nil && d.isStatus {
		if d.posted, err = d.outbox.statusMessage(ctx, d.to.Turn); err != nil {
			d.posted = nil
			return err
		}
	}
	if d.posted != nil {
		return editor.Edit(ctx, *d.posted, m)
	}
	at, err := d.lane.adapter.Send(ctx, m)
	if err != nil {
		return err
	}
	if d.posted = &at; !d.isStatus {
		return nil
	}
	return d.outbox.store.Write(ctx, func(tx *store.Tx) error { return tx.SetStatusMessage(d.to.Turn, at.Chat, at.ID) })
}

// chatIsClear keeps a draft from overtaking, or delaying, what is stored for its chat.
func (d *Draft) chatIsClear(ctx context.Context) bool {
	_, err := d.outbox.store.Read(ctx).NextDelivery(d.to.Channel, d.to.Chat)
	return errors.Is(err, store.ErrNotFound)
}

func (d *Draft) typing(ctx context.Context, now time.Time) error {
	typist, ok := d.lane.adapter.(channels.Typist)
	if !ok || d.isStatus || d.posted != nil || now.Before(d.nextTyping) || !d.lane.spare(now) {
		return nil
	}
	d.nextTyping = now.Add(typingEvery)
	return typist.Typing(ctx, d.to.Address)
}
