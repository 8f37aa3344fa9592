package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
	"gateway/channels/internal/retry"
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
	_ = retry.Do(ctx, func() error { // err says more than a time-out would
		if err = classify(method, call(ctx)); channels.IsFinal(err) {
			return nil
		}
		return err
	}, func(err error) { l.log.Debug("missed messages not fetched yet", zap.Error(err)) })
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
	at := func(m slack.Message) catchup.Moment { return catchup.Parse(m.Timestamp) }
	found, err := l.history(ctx, chat, after)
	for _, m := range found {
		if (m.SubType == "channel_join" || m.SubType == "group_join") && m.User == l.bot.UserID {
			after = max(after, at(m)) // what came before was not written to us
		}
	}
	for _, root := range found {
		if catchup.Parse(root.LatestReply) > after {
			replies, failure := l.replies(ctx, chat, root.Timestamp, after)
			found, err = append(found, replies...), cmp.Or(err, failure)
		}
	}
	found = slices.DeleteFunc(found, func(m slack.Message) bool {
		e := eventOf(chat, m)
		return at(m) <= after || !missed(at(m)) || !e.fromPerson(l.bot.UserID)
	})
	if len(found) == 0 || err != nil && !channels.IsHopeless(err) { // the next try would store them again
		return 0, err
	}
	where, failure := l.chatOf(ctx, chat, "")
	if failure != nil {
		return 0, failure
	}
	slices.SortFunc(found, func(a, b slack.Message) int { return cmp.Compare(at(a), at(b)) })
	found = slices.CompactFunc(found, func(a, b slack.Message) bool { return at(a) == at(b) })
	var messages []channels.Message
	for _, m := range found {
		messages = append(messages, l.translate(ctx, eventOf(chat, m), where))
	}
	failed := func(err error) { l.log.Warn("missed messages not stored yet", zap.Error(err)) }
	return at(found[len(found)-1]), cmp.Or(retry.Do(ctx, func() error { return l.receiver.Receive(ctx, messages...) }, failed), err)
}

// history returns a chat's messages outside threads, newest first. It reads past
// the gap's start, to a page's end, since only a root shows that its thread has grown.
func (l *listener) history(ctx context.Context, chat string, after catchup.Moment) (all []slack.Message, err error) {
	query := &slack.GetConversationHistoryParameters{ChannelID: chat, Limit: pageSize}
	for range maxPages {
		err = l.ask(ctx, "conversations.history", func(ctx context.Context) error {
			page, err := l.api.GetConversationHistoryContext(ctx, query)
			if err == nil {
				all, query.Cursor = append(all, page.Messages...), page.ResponseMetaData.NextCursor
			}
			return err
		})
		if err != nil || query.Cursor == "" || len(all) > 0 && catchup.Parse(all[len(all)-1].Timestamp) <= after {
			return all, err
		}
	}
	l.log.Warn("too many missed messages; keeping the newest", zap.String("chat", chat))
	return all, nil
}

func (l *listener) replies(ctx context.Context, chat, root string, after catchup.Moment) (replies []slack.Message, err error) {
	query := &slack.GetConversationRepliesParameters{ChannelID: chat, Timestamp: root, Oldest: tsOf(after), Limit: maxPages * pageSize}
	err = l.ask(ctx, "conversations.replies", func(ctx context.Context) (err error) {
		replies, _, _, err = l.api.GetConversationRepliesContext(ctx, query)
		return err
	})
	return replies, err
}

// eventOf returns the event that m raised when it was new, but with its text as last edited.
func eventOf(chat string, m slack.Message) event {
	e := event{
		Type: m.Type, Subtype: m.SubType, Channel: chat, User: m.User, BotID: m.BotID,
		Text: m.Text, TS: m.Timestamp, RootAuthor: m.ParentUserId,
	}
	if m.ThreadTimestamp != m.Timestamp {
		e.ThreadTS = m.ThreadTimestamp
	}
	for _, f := range m.Files {
		e.Files = append(e.Files, file{f.Name, f.Mimetype, int64(f.Size), f.URLPrivate})
	}
	for _, a := range m.Attachments {
		e.Attachments = append(e.Attachments, attachment{a.IsMsgUnfurl, a.IsShare, a.Text})
	}
	return e
}
