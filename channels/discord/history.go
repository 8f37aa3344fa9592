package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels/internal/catchup"
)

// The bounds on catching up.
const (
	pageSize = 100
	maxPages = 5
	// readEvery leaves most of Discord's 50 requests a second for replies.
	readEvery = 100 * time.Millisecond
	burst     = 10
)

// source reads what a session has skipped. A chat catches up in its lane, so that its messages stay in order.
func (l *listener) source() catchup.Source {
	reads, opens := rate.NewLimiter(rate.Every(readEvery), burst), rate.NewLimiter(rate.Every(openEvery), openBurst)
	return catchup.Source{
		At: ordinalAt, Disorder: uint64(time.Minute/time.Millisecond) << timeShift, Read: l.readMissed, Former: l.formerBookmark,
		Search: func(ctx context.Context) error { return l.searchDirectChats(ctx, reads, opens) },
		Visit: func(ctx context.Context, chat string) {
			if reads.Wait(ctx) == nil {
				l.arrivals.Add(ctx, chat, arrival{})
			}
		},
	}
}

// cursorsKey is where 0.1.0 saved how far each chat was read, and under restKey all the others.
const cursorsKey, restKey = "cursors", "rest"

// formerBookmark rewrites those cursors, {"12":34,"rest":56}, as a bookmark: 12=34 56.
func (l *listener) formerBookmark(ctx context.Context) (string, error) {
	saved, err := l.receiver.Recall(ctx, cursorsKey)
	return strings.NewReplacer(`"`+restKey+`":`, "", `":`, "=", `"`, "", ",", " ", "{", "", "}", "").Replace(saved), err
}

// searchGuild finds the channels and threads that were first written in during the gap.
func (l *listener) searchGuild(g guild) {
	for _, c := range slices.Concat(g.Channels, g.Threads) {
		if c.holdsMessages() {
			l.bookmark.Found(c.ID, ordinal(c.LastMessage), ordinalAt(g.Joined))
		}
	}
}

// readMissed stores what one chat missed, oldest first.
func (l *listener) readMissed(ctx context.Context, chat string, after uint64, missed func(uint64) bool) (newest uint64, err error) {
	found, err := l.history(ctx, chat, after)
	if err != nil {
		return 0, err
	}
	var batch []arrival
	for _, m := range found {
		if m.fromPerson() && missed(ordinal(m.ID)) {
			m.Chat = chat
			batch, newest = append(batch, arrival{message: m}), ordinal(m.ID)
		}
	}
	return newest, l.store(ctx, batch)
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
