package telegram

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gateway/channels"
)

const (
	// The apps split a longer text. Telegram Desktop does so anywhere in the second half of this length: at white
	// space if there is any, else after punctuation, else at the end (CutPart in desktop-app/lib_ui).
	longestText = 4096
	// A text of nearlyFull units is far more often a first part than a whole.
	nearlyFull = 4000

	// A person's parts are held until they have sent none for partGap, and for gatherWithin at most.
	partGap      = 700 * time.Millisecond
	gatherWithin = 5 * time.Second
	gatherEvery  = 100 * time.Millisecond

	// Telegram's bounds on the files of an album, and on the updates that one poll returns.
	fullAlbum = 10
	fullBatch = 100

	// restWithin is how late the rest of a split text may be, on a slow connection.
	restWithin = 10 * time.Second
)

// breakAfter says how text was split from what follows, if it is long enough to have been.
func breakAfter(text string) channels.Break {
	switch units := channels.Units(text); {
	case units == longestText, utf8.RuneCountInString(text) == longestText:
		return channels.AtLimit
	case units >= longestText/2:
		return channels.AtSpace
	}
	return ""
}

// probablySplit reports whether the next message is likely to go on with this one's text.
// A command counts as soon as it may have been split, since half of one must never run.
func (in *message) probablySplit() bool {
	if in.Forwarded != nil || in.ViaBot != nil { // these are sent whole
		return false
	}
	words := in.Text
	if mention, ok := strings.CutPrefix(words, "@"); ok {
		words = strings.TrimLeft(mention[nameLength(mention):], ",: \n")
	}
	mayBeCommand := strings.IndexAny(words, "/!") == 0
	return channels.Units(in.Text) >= nearlyFull || mayBeCommand && breakAfter(in.Text) != ""
}

// deliverWhole delivers updates, but holds back those of anyone whose next part is on its way. It returns all
// that it has delivered. It confirms nothing, so each of its polls returns at once with all that is waiting.
func (p *poller) deliverWhole(ctx context.Context, updates []update) ([]update, error) {
	began, delivered, seenAt := time.Now(), map[int64]bool{}, map[int64]time.Time{}
	for {
		if err := p.rememberMoves(ctx, updates); err != nil {
			return nil, err
		}
		now := time.Now()
		for _, u := range updates {
			if _, known := seenAt[u.ID]; !known {
				seenAt[u.ID] = now
			}
		}
		var held map[author]bool
		if now.Sub(began) < gatherWithin && len(updates) < fullBatch { // no poll shows what is behind a full batch
			held = unfinished(updates, func(u update) bool { return now.Sub(seenAt[u.ID]) < partGap })
		}
		ready := slices.DeleteFunc(slices.Clone(updates), func(u update) bool { return delivered[u.ID] || held[u.author()] })
		if err := p.deliver(ctx, ready); err != nil || len(held) == 0 {
			return updates, err
		}
		for _, u := range ready {
			delivered[u.ID] = true
		}
		if !channels.Sleep(ctx, gatherEvery) {
			return nil, ctx.Err()
		}
		all, err := p.poll(ctx, 0, 0)
		if err != nil {
			return nil, err
		}
		if len(all) > len(updates) {
			updates = all
		}
	}
}

// mayBeRest notes m, and reports whether it may go on from its sender's last text. The inbox cannot always
// join the two, and a line in the middle of a paste must not run because it starts with /run.
func (p *poller) mayBeRest(m channels.Message) bool {
	if m.Text == "" {
		return false
	}
	key := m.Chat + " " + m.Sender.ID
	broken, known := p.breaks.Get(key, time.Hour)
	if m.Break != "" {
		p.breaks.Put(key, m.Sent, time.Now())
	} else if known {
		p.breaks.Put(key, time.Time{}, time.Now())
	}
	return !broken.IsZero() && m.Sent.Sub(broken) <= restWithin
}

// author is a person in a chat. It is zero for an update that is no message.
type author struct{ chat, person int64 }

func (u update) author() author {
	if in := u.Message; in != nil && in.From != nil {
		return author{in.Chat.ID, in.From.ID}
	}
	return author{}
}

// unfinished returns those whose last message is recent, and is a split text or a part of an album with room for more.
func unfinished(updates []update, recent func(update) bool) map[author]bool {
	authors, files := map[author]bool{}, map[string]int{}
	for _, u := range updates {
		by, in := u.author(), u.Message
		if by == (author{}) {
			continue
		}
		files[in.Album]++
		if recent(u) && (in.Album != "" && files[in.Album] < fullAlbum || in.probablySplit()) {
			authors[by] = true
		} else {
			delete(authors, by)
		}
	}
	return authors
}
