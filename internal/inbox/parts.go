package inbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/store"
)

// What a person says at once can arrive as several messages: an album, a long paste, or forwards
// and a remark on them. Nothing here waits for a next part. Parts that arrive together are joined,
// and a later one takes the place of the turn before it, if that has not acted or answered yet.
const (
	// partsWithin is the longest time between two parts, by the platform's clock.
	partsWithin = 3 * time.Second
	// A joined message grows no further once it has this much text, or this many files and quotes.
	maxJoined = 256 << 10
	maxPieces = 100
)

// joinedMessage is a message, and the keys of the later parts that it has taken in.
type joinedMessage struct {
	channels.Message
	joined []string
}

// joinParts joins the parts among messages that arrived together.
func (in *Inbox) joinParts(ctx context.Context, ch *config.Channel, messages []channels.Message) ([]joinedMessage, error) {
	type author struct {
		channels.Address
		id string
	}
	var all []joinedMessage
	latest := map[author]int{}
	for _, m := range messages {
		by := author{m.Address, m.Sender.ID}
		if i, ok := latest[by]; ok && continues(ch, all[i].Message, m) {
			t := &all[i]
			if m.Key == t.Key || slices.Contains(t.joined, m.Key) {
				continue
			}
			// A part that was stored before is not joined: its text would repeat, or a new part would be dropped with it.
			repeat, err := in.Store.Read(ctx).HasEither(ch.Name, t.Key, m.Key)
			if err != nil {
				return nil, err
			}
			if !repeat {
				t.Message, t.joined = join(t.Message, m), append(t.joined, m.Key)
				continue
			}
		}
		latest[by], all = len(all), append(all, joinedMessage{Message: m})
	}
	return all, nil
}

// continues reports whether next, from the same person in the same place, is a further part of m.
func continues(ch *config.Channel, m, next channels.Message) bool {
	before, after := parseCommand(m.Text, ch), parseCommand(next.Text, ch)
	switch {
	case m.Sent.IsZero(), next.Sent.Sub(m.Sent).Abs() > partsWithin:
		return false
	case len(m.Body()) > maxJoined, len(m.Attachments)+len(m.Quotes) >= maxPieces:
		return false
	case before.name != "" && !before.queues, after.known && !after.queues: // such as /stop
		return false
	case m.Text == "" && after.name != "" && !after.queues: // the whole would be taken for a mistyped command
		return false
	case m.Break != "" && next.Text != "":
		return true
	case m.Album != "" && m.Album == next.Album:
		return m.Text == "" || next.Text == "" || !before.known && !after.known
	}
	return !before.known && !after.known && (onlyForwards(m) || onlyForwards(next))
}

func onlyForwards(m channels.Message) bool {
	return m.Body() == "" && slices.ContainsFunc(m.Quotes, func(q channels.Quote) bool { return q.Forwarded })
}

// join returns m with next added to it.
func join(m, next channels.Message) channels.Message {
	text := func(first, second string) string {
		if first == "" || second == "" || m.Break == channels.AtLimit {
			return first + second
		}
		return first + "\n" + second
	}
	body := text(m.Body(), next.Body())
	m.Pieced = m.Pieced || next.Pieced || m.Text != "" && next.Text != ""
	m.Text = text(m.Text, next.Text)
	m.Show(body)
	m.Attachments, m.Unread = slices.Concat(m.Attachments, next.Attachments), slices.Concat(m.Unread, next.Unread)
	// Each part of a reply repeats what it replies to.
	m.Quotes = slices.CompactFunc(slices.Concat(m.Quotes, next.Quotes), func(a, b channels.Quote) bool {
		return !a.Forwarded && a.Text == b.Text && slices.Equal(a.Attachments, b.Attachments)
	})
	m.Restyled, m.Addressed = m.Restyled || next.Restyled, m.Addressed || next.Addressed
	m.Sent, m.Album, m.Break = next.Sent, next.Album, next.Break
	return m
}

// earlierPart returns the last open turn if the arrival continues its message, and it can still be replaced.
// The arrival is then changed to hold both parts.
func (in *Inbox) earlierPart(tx *store.Tx, a *arrival, open []store.OpenTurn) (*store.OpenTurn, error) {
	if len(open) == 0 || len(open) > maxQueued || a.Message.Sent.IsZero() || a.overhear || unreadable(a.Message) {
		return nil, nil
	}
	last := &open[len(open)-1]
	if last.Sender != a.Source.From.ID {
		return nil, nil
	}
	stored, err := tx.UntouchedMessage(last.ID)
	if err != nil || stored == "" {
		return nil, err
	}
	m, err := readMessage(stored)
	if err != nil {
		return nil, err
	}
	if !continues(a.policy.Channel, m, a.Message) {
		return nil, nil
	}
	whole := in.masked(join(m, a.Message)) // a secret may lie across the break
	a.stored, a.command = whole, parseCommand(whole.Text, a.policy.Channel)
	return last, nil
}

// accept stores the arrival's row in place of the earlier part, if any, and uses up the keys of its later parts.
func (a *arrival) accept(tx *store.Tx, row *store.Turn, earlier *store.OpenTurn) error {
	if err := tx.Accept(row); err != nil {
		return err
	}
	for _, key := range a.joined {
		part := *row
		part.Key, part.State, part.Owner, part.Remembered, part.Message = key, store.Done, "", false, ""
		if err := tx.Accept(&part); err != nil && !errors.Is(err, store.ErrDuplicate) {
			return err
		}
	}
	if earlier == nil {
		return nil
	}
	return tx.Withdraw(*earlier)
}
