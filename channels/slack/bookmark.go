package slack

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
)

const (
	bookmarkKey = "bookmark"
	saveEvery   = 5 * time.Second
)

// moment is a message's ts, in microseconds.
type moment int64

func momentAt(t time.Time) moment { return moment(t.UnixMicro()) }

// momentOf returns zero for what is no ts.
func momentOf(ts string) moment {
	micros, err := strconv.ParseInt(strings.Replace(ts, ".", "", 1), 10, 64)
	if err != nil {
		return 0
	}
	return moment(micros)
}

func (m moment) ts() string { return fmt.Sprintf("%d.%06d", m/1e6, m%1e6) }

// bookmark knows up to when all messages are stored. It is saved off their
// path, so after a crash it lags a little and the inbox drops the repeats.
type bookmark struct {
	store channels.Receiver
	log   *zap.Logger
	saved moment // only save changes it

	mu       sync.Mutex
	newest   moment
	unstored map[moment]bool
}

// loadBookmark also returns the moment after which messages may have been
// missed, and holds the bookmark there. That is zero at the very first start.
func loadBookmark(ctx context.Context, store channels.Receiver, log *zap.Logger) (b *bookmark, after moment, err error) {
	saved, err := store.Recall(ctx, bookmarkKey)
	if err != nil {
		return nil, 0, fmt.Errorf("reading how far Slack was read: %w", err)
	}
	b = &bookmark{store: store, log: log, saved: momentOf(saved), unstored: map[moment]bool{}}
	if b.saved == 0 { // what was written before now was not written to us
		b.newest = momentAt(time.Now())
		b.save(ctx)
		return b, 0, nil
	}
	after = max(b.saved, momentAt(time.Now().Add(-oldestKept)))
	b.hold(after + 1)
	b.newest = after
	return b, after, nil
}

// hold keeps the bookmark before a moment, until that is passed.
func (b *bookmark) hold(at moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unstored[at] = true
}

// pass notes that the message of that moment is stored.
func (b *bookmark) pass(at moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.unstored, at)
	b.newest = max(b.newest, at)
}

func (b *bookmark) position() moment {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A hold spans at most oldestKept, so by twice that nothing under it would be fetched.
	at, expired := b.newest, momentAt(time.Now().Add(-2*oldestKept))
	for held := range b.unstored {
		if held < expired {
			delete(b.unstored, held)
		} else {
			at = min(at, held-1)
		}
	}
	return at
}

// keepSaved saves now and then, until ctx ends.
func (b *bookmark) keepSaved(ctx context.Context) {
	for tick := time.Tick(saveEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			b.save(ctx)
		}
	}
}

// save also works for a moment after ctx has ended.
func (b *bookmark) save(ctx context.Context) {
	at := b.position()
	if at == b.saved {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := b.store.Remember(ctx, bookmarkKey, at.ts()); err != nil {
		b.log.Warn("cannot save how far Slack was read", zap.Error(err))
		return
	}
	b.saved = at
}
