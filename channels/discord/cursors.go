package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
)

const (
	cursorsKey = "cursors"
	maxCursors = 500
	saveEvery  = 5 * time.Second
	// restKey is saved among the chats' ids.
	restKey = "rest"
	// disorder is how much later than a newer event an older one may arrive.
	disorder = uint64(time.Minute/time.Millisecond) << timeShift
)

// cursors know how far each chat has been stored. They are saved off the path
// of messages, so after a crash they lag a little and the inbox drops the repeats.
type cursors struct {
	store                      channels.Receiver
	log                        *zap.Logger
	newChat, newGap, newSearch chan struct{}

	mu      sync.Mutex
	last    map[string]uint64
	gaps    map[string]bool // chats that may have unseen messages after their cursor
	unsaved bool

	// rest is the cursor of all chats that have none of their own. After a gap it
	// stands still, at restAtGap, until those that were written in have been searched for.
	rest, restAtGap        uint64
	gapsSeen, gapsSearched int
}

func loadCursors(ctx context.Context, store channels.Receiver, log *zap.Logger) (*cursors, error) {
	c := &cursors{
		store: store, log: log, last: map[string]uint64{}, gaps: map[string]bool{},
		newChat: make(chan struct{}, 1), newGap: make(chan struct{}, 1), newSearch: make(chan struct{}, 1),
	}
	saved, err := store.Recall(ctx, cursorsKey)
	if err != nil {
		return nil, fmt.Errorf("reading how far Discord's chats were read: %w", err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(saved, "{}")), &c.last); err != nil {
		log.Warn("cannot tell how far Discord's chats were read, so missed messages are not fetched", zap.Error(err))
	}
	c.rest = c.last[restKey]
	delete(c.last, restKey)
	if c.rest == 0 { // what was written before the very first start was not written to us
		c.rest, c.unsaved = ordinalAt(time.Now()), true
		c.save(ctx)
	}
	return c, nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// heard gives a chat that has no cursor one just before its first message. A direct chat is
// treated as found if the search has yet to reach it; a guild is searched before it is heard from.
func (c *cursors) heard(chat string, id uint64, direct bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	searching := c.gapsSearched < c.gapsSeen
	if !searching && id > c.rest+disorder {
		c.rest = id - disorder
	}
	if _, known := c.last[chat]; known || id == 0 {
		return
	}
	c.last[chat], c.unsaved = id-1, true
	if direct && searching && c.restAtGap < id {
		c.last[chat], c.gaps[chat] = c.restAtGap, true
	}
	signal(c.newChat)
}

// found gives a chat that has no cursor a gap, if its newest message came
// after both the rest was read and the bot had joined.
func (c *cursors) found(chat string, newest, joined uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := max(c.restAtGap, joined)
	if _, known := c.last[chat]; !known && newest > from {
		c.last[chat], c.gaps[chat], c.unsaved = from, true, true
		signal(c.newGap)
	}
}

// changed gives a channel that has no cursor one at its newest message. The
// change may have let the bot in, and what came before was not written to it.
func (c *cursors) changed(chat string, newest uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.last[chat]; !known && newest > c.rest {
		c.last[chat], c.unsaved = newest, true
		signal(c.newChat)
	}
}

func (c *cursors) gapCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gapsSeen
}

// searched ends the search that began at that [cursors.gapCount].
func (c *cursors) searched(gaps int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gapsSearched = gaps
}

// advance moves a cursor forward, but never over a gap.
func (c *cursors) advance(chat string, to uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.gaps[chat] && to > c.last[chat] {
		c.last[chat], c.unsaved = to, true
	}
}

// markGap notes that any chat may have had messages that no socket will bring.
func (c *cursors) markGap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for chat := range c.last {
		c.gaps[chat] = true
	}
	c.restAtGap = c.rest
	c.gapsSeen++
	signal(c.newGap)
	signal(c.newSearch)
}

// takeGap returns where a chat's gap begins. The caller must fill it or call keepGap.
func (c *cursors) takeGap(chat string) (after uint64, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ok = c.gaps[chat]
	delete(c.gaps, chat)
	return c.last[chat], ok
}

func (c *cursors) keepGap(chat string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps[chat] = true
}

func (c *cursors) forget(chat string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.last, chat)
	delete(c.gaps, chat)
	c.unsaved = true
}

func (c *cursors) withGaps() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(c.newestFirst(), func(chat string) bool { return !c.gaps[chat] })
}

func (c *cursors) newestFirst() []string {
	return slices.SortedFunc(maps.Keys(c.last), func(a, b string) int { return cmp.Compare(c.last[b], c.last[a]) })
}

// keepSaved saves now and then, and at once for a new chat: a cursor that lags
// costs repeats, but the search may not find a chat that has none.
func (c *cursors) keepSaved(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(50*time.Millisecond), 1) // so that a burst of new chats shares its saves
	for pace.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
			return
		case <-c.newChat:
		case <-time.After(saveEvery):
		}
		c.save(ctx)
	}
}

// saveLast saves once more when ctx may have ended.
func (c *cursors) saveLast(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	c.save(ctx)
}

func (c *cursors) save(ctx context.Context) {
	snapshot := c.takeUnsaved()
	if snapshot == nil {
		return
	}
	if err := c.store.Remember(ctx, cursorsKey, string(snapshot)); err != nil {
		if ctx.Err() == nil {
			c.log.Warn("cannot save how far Discord's chats were read", zap.Error(err))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsaved = true
	}
}

func (c *cursors) takeUnsaved() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unsaved {
		return nil
	}
	c.unsaved = false
	if len(c.last) > maxCursors {
		for _, quiet := range c.newestFirst()[maxCursors:] {
			if !c.gaps[quiet] {
				delete(c.last, quiet)
			}
		}
	}
	all := maps.Clone(c.last)
	all[restKey] = c.rest
	snapshot, _ := json.Marshal(all) // a map of numbers always encodes
	return snapshot
}
