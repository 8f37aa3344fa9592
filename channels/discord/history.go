package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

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
	pace := rate.NewLimiter(rate.Every(sweepPace), 10)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.cursors.newGap:
		case <-time.After(sweepAgain):
		}
		for _, chat := range l.cursors.withGaps() {
			if pace.Wait(ctx) != nil {
				return
			}
			l.arrivals.Add(ctx, chat, arrival{})
		}
	}
}

// catchUp stores and returns what was written during a chat's gap, if it has one. It runs in that chat's lane.
func (l *listener) catchUp(ctx context.Context, chat string) (stored []arrival) {
	after, ok := l.cursors.takeGap(chat)
	if !ok {
		return nil
	}
	missed, err := l.history(ctx, chat, max(after, ordinalAt(time.Now().Add(-oldestKept))))
	if channels.IsFinal(err) && !unauthorized(err) {
		l.log.Info("cannot read what a chat may have missed", zap.String("chat", chat), zap.Error(err))
		l.cursors.forget(chat)
		return nil
	}
	if err != nil && ctx.Err() == nil {
		l.log.Warn("missed messages not fetched yet", zap.String("chat", chat), zap.Error(err))
	}
	for _, m := range missed {
		if m.fromPerson() {
			m.Chat = chat
			stored = append(stored, arrival{message: m})
		}
	}
	if err != nil || !l.store(ctx, stored) {
		l.cursors.keepGap(chat)
		return nil
	}
	if len(missed) > 0 {
		l.cursors.advance(chat, ordinal(missed[len(missed)-1].ID))
	}
	return stored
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
