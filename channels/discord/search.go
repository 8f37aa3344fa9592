package discord

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
	"gateway/channels/internal/retry"
)

// Discord may block a bot that opens many direct chats quickly.
const (
	maxSearched = 100
	searchBurst = 10
	searchEvery = 500 * time.Millisecond
)

// searchGuild finds the channels and threads that were first written in during the gap.
func (l *listener) searchGuild(g guild) {
	for _, c := range slices.Concat(g.Channels, g.Threads) {
		if c.holdsMessages() {
			l.cursors.found(c.ID, ordinal(c.LastMessage), ordinalAt(g.Joined))
		}
	}
}

// keepSearching does the same after each gap for direct chats.
func (l *listener) keepSearching(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(searchEvery), searchBurst)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.cursors.newSearch:
		}
		gap := l.cursors.gapCount()
		if l.searchDirectChats(ctx, pace) == nil {
			l.cursors.searched(gap)
		}
	}
}

// searchDirectChats asks after each admitted person, since Discord lists no
// direct chats for a bot. It fails only when ctx ends.
func (l *listener) searchDirectChats(ctx context.Context, pace *rate.Limiter) error {
	roster, ok := l.receiver.(channels.Roster)
	if !ok {
		return nil
	}
	failed := func(err error) { l.log.Warn("direct chats not searched for missed messages yet", zap.Error(err)) }
	var people []string
	if err := retry.Do(ctx, func() (err error) { people, err = roster.Admitted(ctx); return err }, failed); err != nil {
		return err
	}
	people = slices.DeleteFunc(people, func(id string) bool { return ordinal(id) == 0 })
	for _, person := range people[:min(len(people), maxSearched)] {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		if err := retry.Do(ctx, func() error { return l.searchDirectChat(ctx, person) }, failed); err != nil {
			return err
		}
	}
	return nil
}

func (l *listener) searchDirectChat(ctx context.Context, person string) error {
	dm, err := l.openDM(ctx, person)
	if err == nil {
		l.cursors.found(dm.ID, ordinal(dm.LastMessage), 0)
	} else if channels.IsFinal(err) && !unauthorized(err) {
		l.log.Debug("no direct chat to search", zap.String("user", person), zap.Error(err))
		return nil
	}
	return err
}
