// Package catchup reads from a platform's history what was written while no socket was open.
//
// Start at [Load]. A [Bookmark] knows up to when all is stored, and the gaps before that. What lies between gaps
// must not be read again: the inbox keeps no record of a message that it refused, and would judge it anew.
// The bookmark is saved off the messages' path, so after a crash it lags a little and the inbox drops the repeats.
package catchup

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
)

// OldestKept is how far back anything is read.
const OldestKept = 24 * time.Hour

const (
	saveEvery = 5 * time.Second
	tryAgain  = 30 * time.Second
)

// Source is what differs between platforms.
type Source struct {
	At func(time.Time) Moment
	// Disorder is how far out of order the socket may deliver. A gap begins that much before the newest stored
	// message. It is zero for a platform that sends again what was not acknowledged.
	Disorder Moment
	// Search passes to [Bookmark.Found] the chats that may have been written in.
	Search func(ctx context.Context) error
	// Visit has [Bookmark.Fill] called for a chat, at the platform's pace and never twice at once.
	Visit func(ctx context.Context, chat string)
	// Read stores those of a chat's messages after a moment that were missed, and returns the newest of them.
	Read func(ctx context.Context, chat string, after Moment, missed func(Moment) bool) (Moment, error)
	// Former returns the bookmark of a version that saved it in another form, or "". It may be nil.
	Former func(ctx context.Context) (string, error)
}

// Run reads each gap, and keeps the bookmark saved, until ctx ends.
func (b *Bookmark) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { repeat(ctx, b.toSearch, tryAgain, b.search) })
	wg.Go(func() { repeat(ctx, b.toRead, tryAgain, b.sweep) })
	repeat(ctx, b.toSave, saveEvery, b.save)
	wg.Wait()
}

// repeat runs step at each signal, and otherwise now and then. A burst of signals shares its steps.
func repeat(ctx context.Context, signals <-chan struct{}, every time.Duration, step func(context.Context)) {
	for pace := rate.NewLimiter(rate.Every(50*time.Millisecond), 1); pace.Wait(ctx) == nil; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		case <-time.After(every):
		}
		step(ctx)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *Bookmark) search(ctx context.Context) {
	b.mu.Lock()
	gaps := b.gapsWhere(func(g *gap) bool { return !g.searched })
	b.mu.Unlock()
	if len(gaps) == 0 {
		return
	}
	err := b.source.Search(ctx)
	if err != nil && ctx.Err() == nil {
		b.log.Warn("cannot search for missed messages", zap.Error(err))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range gaps {
		g.searched = err == nil || channels.IsHopeless(err)
	}
}

// sweep has each chat catch up, without waiting for someone to write there.
func (b *Bookmark) sweep(ctx context.Context) {
	b.mu.Lock()
	chats := slices.DeleteFunc(b.newestFirst(), func(id string) bool { return len(b.unread(id)) == 0 })
	b.mu.Unlock()
	for _, id := range chats {
		if ctx.Err() == nil {
			b.source.Visit(ctx, id)
		}
	}
}

// Fill stores what a chat missed, if anything. After a failure the gap stays, and is tried again.
func (b *Bookmark) Fill(ctx context.Context, id string) {
	b.mu.Lock()
	gaps := b.unread(id)
	if len(gaps) == 0 {
		b.mu.Unlock()
		return
	}
	after := max(start(gaps), b.chat(id).floor, b.expired())
	b.mu.Unlock()
	newest, err := b.source.Read(ctx, id, after, func(at Moment) bool {
		b.mu.Lock() // an open gap may have ended meanwhile
		defer b.mu.Unlock()
		return at > after && slices.ContainsFunc(gaps, func(g *gap) bool { return g.after < at && at <= g.until })
	})
	if err != nil && !channels.IsHopeless(err) {
		if ctx.Err() == nil {
			b.log.Warn("missed messages not fetched yet", zap.String("chat", id), zap.Error(err))
		}
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range gaps {
		delete(g.unread, id)
	}
	b.stored(id, newest)
	if err != nil {
		b.log.Info("cannot read what a chat may have missed", zap.String("chat", id), zap.Error(err))
		b.forget(id)
	}
}
