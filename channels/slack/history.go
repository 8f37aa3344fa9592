package slack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
)

// The bounds on catching up.
const (
	pageSize = 100
	maxPages = 5
	maxChats = 1000
	// patience is how long one call is retried, before its chat is left for later.
	patience = 2 * time.Minute
	// Slack allows 50 calls a minute for history, and short bursts.
	readEvery = 1300 * time.Millisecond
	readBurst = 10
)

// A moment on Slack is a message's ts, in microseconds.
func momentAt(t time.Time) catchup.Moment { return catchup.Moment(t.UnixMicro()) }

func timeOf(at catchup.Moment) time.Time { return time.UnixMicro(int64(at)) }

func tsOf(at catchup.Moment) string { return fmt.Sprintf("%d.%06d", at/1e6, at%1e6) }

// source reads from history what Slack has given up on, since it retries an event for only five minutes.
func (l *listener) source() catchup.Source {
	return catchup.Source{
		At: momentAt, Search: l.search, Read: l.readMissed,
		Visit: func(ctx context.Context, chat string) { l.bookmark.Fill(ctx, chat) },
	}
}

// ask makes a call at Slack's pace, until it succeeds or never will.
func (l *listener) ask(ctx context.Context, method string, call func(context.Context) error) (err error) {
	if err := l.reads.Wait(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	attempt := func() error {
		err = classify(method, call(ctx))
		return err
	}
	_ = channels.NewBackoff().Retry(ctx, attempt, func(err error, _ time.Duration) bool { // err says more than a time-out
		l.log.Debug("missed messages not fetched yet", zap.Error(err))
		return !channels.IsFinal(err)
	})
	return err
}

// search finds the chats that the bot is in.
func (l *listener) search(ctx context.Context) (err error) {
	query := &slack.GetConversationsForUserParameters{
		Types: []string{"im", "mpim", "private_channel", "public_channel"}, ExcludeArchived: true, Limit: 200,
	}
	for more, seen := true, 0; more && err == nil && seen < maxChats; more = query.Cursor != "" {
		err = l.ask(ctx, "users.conversations", func(ctx context.Context) error {
			page, next, err := l.api.GetConversationsForUserContext(ctx, query)
			if err == nil {
				seen, query.Cursor = seen+len(page), next
			}
			for _, c := range page {
				l.chats.Put(c.ID, describe(&c), time.Now())
				l.bookmark.Found(c.ID, catchup.Open, 0)
			}
			return err
		})
	}
	return err
}

// readMissed stores what one chat missed, oldest first.
func (l *listener) readMissed(ctx context.Context, chat string, after catchup.Moment, missed func(catchup.Moment) bool) (catchup.Moment, error) {
	found, err := l.history(ctx, chat, after)
	for _, e := range found {
		if (e.Subtype == "channel_join" || e.Subtype == "group_join") && e.User == l.bot.UserID {
			after = max(after, e.at()) // what came before was not written to us
		}
	}
	for _, root := range found {
		if catchup.Parse(root.LatestReply) > after {
			replies, failure := l.page(ctx, "conversations.replies",
				url.Values{"channel": {chat}, "ts": {root.TS}, "oldest": {tsOf(after)}, "limit": {strconv.Itoa(maxPages * pageSize)}})
			found, err = append(found, replies.Messages...), cmp.Or(err, failure)
		}
	}
	for i, e := range found { // each becomes the event that it raised when it was new, but with its text as last edited
		if found[i].Edited = nil; e.ThreadTS == e.TS {
			found[i].ThreadTS = ""
		}
	}
	found = slices.DeleteFunc(found, func(e event) bool { return e.at() <= after || !missed(e.at()) || !e.fromPerson(l.bot.UserID) })
	if len(found) == 0 || err != nil && !channels.IsHopeless(err) { // the next try would store them again
		return 0, err
	}
	slices.SortFunc(found, func(a, b event) int { return cmp.Compare(a.at(), b.at()) })
	found = slices.CompactFunc(found, func(a, b event) bool { return a.at() == b.at() })
	return found[len(found)-1].at(), cmp.Or(l.store(ctx, found), err)
}

// history returns a chat's messages outside threads, newest first. It reads past
// the gap's start, to a page's end, since only a root shows that its thread has grown.
func (l *listener) history(ctx context.Context, chat string, after catchup.Moment) (all []event, err error) {
	query := url.Values{"channel": {chat}, "limit": {strconv.Itoa(pageSize)}}
	for range maxPages {
		p, err := l.page(ctx, "conversations.history", query)
		all = append(all, p.Messages...)
		if err != nil || p.ResponseMetadata.Cursor == "" || len(all) > 0 && all[len(all)-1].at() <= after {
			return all, err
		}
		query.Set("cursor", p.ResponseMetadata.Cursor)
	}
	l.log.Warn("too many missed messages; keeping the newest", zap.String("chat", chat))
	return all, nil
}

func (l *listener) page(ctx context.Context, method string, query url.Values) (p page, err error) {
	err = l.ask(ctx, method, func(ctx context.Context) (err error) {
		p, err = l.listMessages(ctx, method, query)
		return err
	})
	return p, err
}
