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

	"gateway/channels"
)

const (
	cursorsKey = "cursors"
	maxCursors = 500
	saveEvery  = 5 * time.Second
)

// cursors know how far each chat has been stored. They are saved off the path
// of messages, so after a crash they lag a little and the inbox drops the repeats.
type cursors struct {
	store   channels.Receiver
	log     *zap.Logger
	newChat chan struct{}
	newGap  chan struct{}

	mu      sync.Mutex
	last    map[string]uint64
	gaps    map[string]bool // chats that may have unseen messages after their cursor
	unsaved bool
}

func loadCursors(ctx context.Context, store channels.Receiver, log *zap.Logger) (*cursors, error) {
	c := &cursors{
		store: store, log: log, last: map[string]uint64{}, gaps: map[string]bool{},
		newChat: make(chan struct{}, 1), newGap: make(chan struct{}, 1),
	}
	saved, err := store.Recall(ctx, cursorsKey)
	if err != nil {
		return nil, fmt.Errorf("reading how far Discord's chats were read: %w", err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(saved, "{}")), &c.last); err != nil {
		log.Warn("cannot tell how far Discord's chats were read, so missed messages are not fetched", zap.Error(err))
	}
	return c, nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// begin gives a chat that has no cursor one just before its first message.
func (c *cursors) begin(chat string, first uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.last[chat]; !known && first > 0 {
		c.last[chat], c.unsaved = first-1, true
		signal(c.newChat)
	}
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
	signal(c.newGap)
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
// costs repeats, but one that is missing loses messages.
func (c *cursors) keepSaved(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.newChat:
		case <-time.After(saveEvery):
		}
		c.save(ctx)
		sleep(ctx, 50*time.Millisecond) // so that a burst of new chats shares its saves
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
			delete(c.last, quiet)
			delete(c.gaps, quiet)
		}
	}
	snapshot, _ := json.Marshal(c.last) // a map of numbers always encodes
	return snapshot
}
