package catchup

import (
	"cmp"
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

// Key is the name under which the bookmark is saved.
const Key = "bookmark"

// maxChats is how many chats are remembered, for a search that cannot find them all.
const maxChats = 500

// Moment is a message's place in time, in its platform's own unit.
type Moment = uint64

// Open ends a gap that lasts until the next message is heard, so that it does not depend on our clock.
const Open Moment = math.MaxInt64

// Parse reads a moment, ignoring a decimal point. It returns zero for what is none.
func Parse(text string) Moment {
	at, err := strconv.ParseUint(strings.Replace(text, ".", "", 1), 10, 63)
	if err != nil {
		return 0
	}
	return at
}

// A gap is a time whose messages no socket will bring.
type gap struct {
	after, until Moment
	searched     bool
	unread       map[string]bool // by chat
}

// A finished gap is kept until the next begins, since a chat may be found late.
func (g *gap) finished() bool { return g.searched && len(g.unread) == 0 }

type chat struct {
	floor  Moment          // nothing up to here is to be read
	newest Moment          // stored; it becomes the floor once nothing before it is missing
	held   map[Moment]bool // heard, and not stored yet
}

// Bookmark is how far one bot has read.
type Bookmark struct {
	source                   Source
	store                    channels.Receiver
	log                      *zap.Logger
	toSearch, toRead, toSave chan struct{}
	saved                    string // only save changes it

	mu        sync.Mutex
	connected bool
	newest    Moment // where the next gap begins
	gaps      []*gap
	chats     map[string]*chat
}

// Load returns the bookmark as it was saved. The caller runs [Bookmark.Run], and at the end [Bookmark.Close].
func Load(ctx context.Context, store channels.Receiver, log *zap.Logger, source Source) (*Bookmark, error) {
	saved, err := store.Recall(ctx, Key)
	if err == nil && saved == "" && source.Former != nil {
		saved, err = source.Former(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading how far the chats were read: %w", err)
	}
	b := &Bookmark{
		source: source, store: store, log: log, saved: saved, chats: map[string]*chat{},
		toSearch: make(chan struct{}, 1), toRead: make(chan struct{}, 1), toSave: make(chan struct{}, 1),
	}
	for field := range strings.FieldsSeq(saved) {
		if id, floor, ok := strings.Cut(field, "="); ok {
			b.chat(id).floor = Parse(floor)
		} else if after, until, ok := strings.Cut(field, "-"); ok {
			b.addGap(Parse(after), Parse(until))
		} else {
			b.newest = Parse(field)
		}
	}
	if b.newest == 0 { // what was written before the very first start was not written to us
		b.newest = source.At(time.Now())
		b.save(ctx)
	}
	return b, nil
}

// Connected notes that messages up to a moment, or [Open], may have been missed, and starts to read them.
// It must come before the new socket's first message.
func (b *Bookmark) Connected(until Moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.connected = true
	replaced := func(g *gap) bool { return g.until == Open && !g.finished() }
	after := min(b.newest, start(b.gapsWhere(replaced)))
	b.gaps = slices.DeleteFunc(b.gaps, func(g *gap) bool { return g.finished() || replaced(g) })
	if b.addGap(after, until); until != Open {
		b.newest = max(b.newest, until)
	}
	signal(b.toSearch)
	signal(b.toRead)
}

// Found is how a search reports a chat, with the moment of its newest message, or [Open] if that is not known.
// Messages up to floor are not read: they are from before the bot was let in.
func (b *Bookmark) Found(id string, newest, floor Moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chats[id] != nil || newest <= min(b.newest, start(b.gaps)) {
		return
	}
	b.chat(id).floor = floor
	if newest <= max(floor, start(b.gaps)) {
		return
	}
	for _, g := range b.gaps { // even those after newest, which may have been learnt before they began
		g.unread[id] = true
	}
	signal(b.toRead)
}

// Knows reports whether a chat is read after every gap, so that a search need not look for it.
func (b *Bookmark) Knows(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.chats[id] != nil
}

// Heard notes a message from the socket, which counts as missed until it is [Bookmark.Stored].
// searched says that its chat would have been found by now, had it missed anything.
func (b *Bookmark) Heard(id string, at Moment, searched bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.gaps {
		if g.until == Open && at > g.after {
			g.until = at - 1
		}
		if b.chats[id] == nil && !searched && !g.searched {
			g.unread[id] = true
			signal(b.toRead)
		}
	}
	b.chat(id).held[at] = true
}

// Stored notes that messages of a chat are safely stored or refused.
func (b *Bookmark) Stored(id string, moments ...Moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored(id, moments...)
}

func (b *Bookmark) stored(id string, moments ...Moment) {
	c := b.chat(id)
	for _, at := range moments {
		delete(c.held, at)
		c.newest = max(c.newest, at)
	}
	b.newest = max(b.newest, c.newest-min(c.newest, b.source.Disorder))
	if len(b.unread(id)) == 0 {
		floor := c.newest
		for at := range c.held {
			floor = min(floor, max(at, 1)-1)
		}
		c.floor = max(c.floor, floor)
	}
}

// chat returns what is known of a chat. A new one is saved at once, since a search may not find it.
func (b *Bookmark) chat(id string) *chat {
	if b.chats[id] == nil {
		b.chats[id] = &chat{held: map[Moment]bool{}}
		signal(b.toSave)
	}
	return b.chats[id]
}

// forget drops a chat, unless something in it is still to be stored.
func (b *Bookmark) forget(id string) {
	if len(b.chats[id].held) == 0 && len(b.unread(id)) == 0 {
		delete(b.chats, id)
	}
}

func (b *Bookmark) addGap(after, until Moment) {
	g := &gap{after: after, until: until, unread: map[string]bool{}}
	for id := range b.chats {
		g.unread[id] = true
	}
	b.gaps = append(b.gaps, g)
}

// gapsWhere returns gaps to work on. There are none before the first socket is open.
func (b *Bookmark) gapsWhere(holds func(*gap) bool) []*gap {
	return slices.DeleteFunc(slices.Clone(b.gaps), func(g *gap) bool { return !b.connected || !holds(g) })
}

func (b *Bookmark) unread(id string) []*gap {
	return b.gapsWhere(func(g *gap) bool { return g.unread[id] })
}

// start returns where the first of gaps begins, or Open if there are none.
func start(gaps []*gap) Moment {
	first := Open
	for _, g := range gaps {
		first = min(first, g.after)
	}
	return first
}

func (b *Bookmark) expired() Moment { return b.source.At(time.Now().Add(-OldestKept)) }

func (b *Bookmark) newestFirst() []string {
	return slices.SortedFunc(maps.Keys(b.chats), func(x, y string) int {
		return cmp.Or(cmp.Compare(b.chats[y].floor, b.chats[x].floor), cmp.Compare(x, y))
	})
}

// position drops what is too old to keep, and returns the bookmark as it is saved: the newest moment, each chat as
// ID=FLOOR, and each gap as AFTER-UNTIL. A message that is heard but not stored yet is saved as a gap.
func (b *Bookmark) position() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	expired := b.expired()
	b.gaps = slices.DeleteFunc(b.gaps, func(g *gap) bool { return g.until < expired })
	fields, gaps := []string{fmt.Sprint(b.newest)}, []string{}
	for i, id := range b.newestFirst() {
		c := b.chats[id]
		maps.DeleteFunc(c.held, func(at Moment, _ bool) bool { return at < expired })
		for at := range c.held {
			gaps = append(gaps, fmt.Sprint(at-1, "-", at))
		}
		if i >= maxChats {
			b.forget(id)
		}
		if b.chats[id] != nil {
			fields = append(fields, fmt.Sprint(id, "=", c.floor))
		}
	}
	for _, g := range b.gaps {
		if !g.finished() {
			gaps = append(gaps, fmt.Sprint(g.after, "-", g.until))
		}
	}
	slices.Sort(gaps)
	return strings.Join(append(fields, gaps...), " ")
}

func (b *Bookmark) save(ctx context.Context) {
	at := b.position()
	if at == b.saved {
		return
	}
	if err := b.store.Remember(ctx, Key, at); err == nil {
		b.saved = at
	} else if ctx.Err() == nil {
		b.log.Warn("cannot save how far the chats were read", zap.Error(err))
	}
}

// Close saves once more, even if ctx has ended.
func (b *Bookmark) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	b.save(ctx)
}
