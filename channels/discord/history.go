package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
)

// The bounds on catching up.
const (
	pageSize   = 100
	maxPages   = 5
	oldestKept = 24 * time.Hour
	sweepPace  = 100 * time.Millisecond // leaves most of Discord's 50 requests a second for replies
	sweepAgain = 30 * time.Second
)

// sweep has each chat with a gap catch up, without waiting for someone to write there.
func (l *listener) sweep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.cursors.newGap:
		case <-time.After(sweepAgain):
		}
		for i, chat := range l.cursors.withGaps() {
			if i >= 10 {
				sleep(ctx, sweepPace)
			}
			l.arrivals.Add(ctx, chat, arrival{})
		}
	}
}

// catchUp stores what was written during a chat's gap, if it has one. It runs in that chat's lane.
func (l *listener) catchUp(ctx context.Context, chat string) {
	after, ok := l.cursors.takeGap(chat)
	if !ok {
		return
	}
	missed, err := l.history(ctx, chat, after)
	if channels.IsFinal(err) && !unauthorized(err) {
		l.log.Info("cannot read what a chat may have missed", zap.String("chat", chat), zap.Error(err))
		l.cursors.forget(chat)
		return
	}
	var batch []arrival
	for _, m := range missed {
		if m.fromPerson() && time.Since(m.Time) < oldestKept {
			m.Chat = chat
			batch = append(batch, arrival{message: m})
		}
	}
	if err != nil && ctx.Err() == nil {
		l.log.Warn("missed messages not fetched yet", zap.String("chat", chat), zap.Error(err))
	}
	if err != nil || !l.store(ctx, batch) {
		l.cursors.keepGap(chat)
	} else if len(missed) > 0 {
		l.cursors.advance(chat, ordinal(missed[len(missed)-1].ID))
	}
}

// history returns a chat's messages after a cursor, oldest first.
func (a *Adapter) history(ctx context.Context, chat string, after uint64) ([]*message, error) {
	// History does not say which guild it is from, so nothing may be guessed from that.
	if _, err := a.chat(ctx, chat); err != nil {
		return nil, err
	}
	var all []*message
	for n := 1; n <= maxPages; n++ {
		query := fmt.Sprintf("?limit=%d&after=%d", pageSize, after)
		if n == maxPages {
			a.log.Warn("too many missed messages; skipping to the newest", zap.String("chat", chat))
			query = fmt.Sprintf("?limit=%d", pageSize)
		}
		page, err := get[[]*message](ctx, a, discordgo.EndpointChannelMessages(chat)+query)
		if err != nil {
			return nil, err
		}
		page = slices.DeleteFunc(page, func(m *message) bool { return m == nil || ordinal(m.ID) <= after })
		slices.SortFunc(page, func(a, b *message) int { return cmp.Compare(ordinal(a.ID), ordinal(b.ID)) })
		if all = append(all, page...); len(page) < pageSize {
			break
		}
		after = ordinal(page[pageSize-1].ID)
	}
	return all, nil
}
