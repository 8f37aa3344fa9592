package slack

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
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

// span is the time after one moment, up to and including another.
type span struct{ after, until moment }

// openEnd ends a gap that lasts until the next socket is open.
const openEnd = moment(math.MaxInt64)

func spanOf(ts string) span { return span{momentOf(ts) - 1, momentOf(ts)} }

func (s span) holds(at moment) bool { return s.after < at && at <= s.until }

// bookmark knows the newest message that is stored, and the gaps before it. What lies between
// gaps must not be read again: the inbox keeps no record of a message that it refused.
// It is saved off the messages' path, so after a crash it lags a little and the inbox drops the repeats.
type bookmark struct {
	store channels.Receiver
	log   *zap.Logger
	saved string // only save changes it

	mu       sync.Mutex
	newest   moment
	unstored map[span]bool
}

// loadBookmark also returns the gaps in which messages may have been missed. The very first start has none.
func loadBookmark(ctx context.Context, store channels.Receiver, log *zap.Logger) (b *bookmark, gaps []span, err error) {
	saved, err := store.Recall(ctx, bookmarkKey)
	if err != nil {
		return nil, nil, fmt.Errorf("reading how far Slack was read: %w", err)
	}
	newest, held, _ := strings.Cut(saved, " ")
	b = &bookmark{store: store, log: log, saved: saved, newest: momentOf(newest), unstored: map[span]bool{}}
	if b.newest == 0 { // what was written before now was not written to us
		b.newest = momentAt(time.Now())
		b.save(ctx)
		return b, nil, nil
	}
	b.unstored[span{b.newest, openEnd}] = true
	for gap := range strings.FieldsSeq(held) {
		after, until, _ := strings.Cut(gap, "-")
		b.unstored[span{momentOf(after), momentOf(until)}] = true
	}
	return b, slices.Collect(maps.Keys(b.unstored)), nil
}

// endGaps ends those of gaps that were open, and returns them all.
func (b *bookmark) endGaps(gaps []span, at moment) (ended []span) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range gaps {
		if s.until == openEnd {
			delete(b.unstored, s)
			s.until, b.newest = at, max(b.newest, at)
			b.unstored[s] = true
		}
		ended = append(ended, s)
	}
	return ended
}

// hold notes a message that is not stored yet.
func (b *bookmark) hold(s span) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unstored[s] = true
}

// pass notes that all of a span is stored.
func (b *bookmark) pass(s span) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.unstored, s)
	b.newest = max(b.newest, s.until)
}

// position returns the newest ts, and then each gap as AFTER-UNTIL.
func (b *bookmark) position() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	expired := momentAt(time.Now().Add(-oldestKept))
	maps.DeleteFunc(b.unstored, func(s span, _ bool) bool { return s.until < expired })
	var gaps []string
	for s := range b.unstored {
		gaps = append(gaps, " "+s.after.ts()+"-"+s.until.ts())
	}
	slices.Sort(gaps)
	return b.newest.ts() + strings.Join(gaps, "")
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
	if err := b.store.Remember(ctx, bookmarkKey, at); err != nil {
		b.log.Warn("cannot save how far Slack was read", zap.Error(err))
		return
	}
	b.saved = at
}
