package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
	"gateway/channels/internal/retry"
)

// The bounds on catching up.
const (
	oldestKept = 24 * time.Hour
	pageSize   = 100
	maxPages   = 5
	maxChats   = 1000
	// patience is how long one call is retried, before its chat is left for the next start.
	patience = 2 * time.Minute
	// Slack allows 50 calls a minute for history, and short bursts.
	readEvery = 1300 * time.Millisecond
	readBurst = 10
)

// gap is a time when no socket was open. Slack retries an event for only five
// minutes, so what was written then is read from history.
type gap struct {
	*listener
	span         // covers all of parts, as far back as is fetched
	parts []span // several, if earlier runs left some unread
	pace  *rate.Limiter
}

// catchUp stores what was written in gaps.
// The bookmark keeps them if any chat is left unread.
func (l *listener) catchUp(ctx context.Context, gaps []span) {
	now := time.Now()
	first := slices.MinFunc(gaps, func(a, b span) int { return cmp.Compare(a.after, b.after) })
	whole := span{max(first.after, momentAt(now.Add(-oldestKept))), momentAt(now)}
	g := gap{l, whole, gaps, rate.NewLimiter(rate.Every(readEvery), readBurst)}
	chats, err := g.chats(ctx)
	complete := g.settled(ctx, err)
	for _, c := range chats {
		complete = g.settled(ctx, g.fill(ctx, c), zap.String("chat", c.ID)) && complete
	}
	if complete {
		for _, s := range gaps {
			l.bookmark.pass(s)
		}
	}
}

func (g gap) missed(at moment) bool {
	return g.holds(at) && slices.ContainsFunc(g.parts, func(s span) bool { return s.holds(at) })
}

// settled logs err, and reports whether trying again at the next start would be of no use.
func (g gap) settled(ctx context.Context, err error, fields ...zap.Field) bool {
	if err == nil || ctx.Err() != nil {
		return err == nil
	}
	g.log.Warn("cannot fetch missed messages", append(fields, zap.Error(err))...)
	refusal, ok := errors.AsType[*channels.Error](err)
	return ok && refusal.Final && !refusal.Unauthorized
}

// ask makes a call at Slack's pace, until it succeeds or never will.
func (g gap) ask(ctx context.Context, method string, call func(context.Context) error) (err error) {
	if err := g.pace.Wait(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = retry.Do(ctx, func() error { // err says more than a time-out would
		if err = classify(method, call(ctx)); channels.IsFinal(err) {
			return nil
		}
		return err
	}, func(err error) { g.log.Debug("missed messages not fetched yet", zap.Error(err)) })
	return err
}

// chats returns those that the bot is in.
func (g gap) chats(ctx context.Context) (all []slack.Channel, err error) {
	query := &slack.GetConversationsForUserParameters{
		Types: []string{"im", "mpim", "private_channel", "public_channel"}, ExcludeArchived: true, Limit: 200,
	}
	for more := true; more && err == nil && len(all) < maxChats; more = query.Cursor != "" {
		err = g.ask(ctx, "users.conversations", func(ctx context.Context) error {
			page, next, err := g.api.GetConversationsForUserContext(ctx, query)
			if err == nil {
				all, query.Cursor = append(all, page...), next
			}
			return err
		})
	}
	return all, err
}

// fill stores what one chat missed, oldest first.
func (g gap) fill(ctx context.Context, c slack.Channel) error {
	found, err := g.history(ctx, c.ID)
	for _, m := range found {
		if (m.SubType == "channel_join" || m.SubType == "group_join") && m.User == g.bot.UserID {
			g.after = max(g.after, momentOf(m.Timestamp)) // what came before was not written to us
		}
	}
	for _, root := range found {
		if momentOf(root.LatestReply) > g.after {
			replies, failure := g.replies(ctx, c.ID, root.Timestamp)
			found, err = append(found, replies...), cmp.Or(err, failure)
		}
	}
	slices.SortFunc(found, func(a, b slack.Message) int { return cmp.Compare(momentOf(a.Timestamp), momentOf(b.Timestamp)) })
	found = slices.CompactFunc(found, func(a, b slack.Message) bool { return a.Timestamp == b.Timestamp })

	var messages []channels.Message
	for _, m := range found {
		if e := eventOf(c.ID, m); g.missed(momentOf(e.TS)) && e.fromPerson(g.bot.UserID) {
			messages = append(messages, g.translate(ctx, e, describe(&c)))
		}
	}
	if len(messages) == 0 {
		return err
	}
	failed := func(err error) { g.log.Warn("missed messages not stored yet", zap.Error(err)) }
	return cmp.Or(retry.Do(ctx, func() error { return g.receiver.Receive(ctx, messages...) }, failed), err)
}

// history returns a chat's messages outside threads, newest first. It reads past
// the gap's start, to a page's end, since only a root shows that its thread has grown.
func (g gap) history(ctx context.Context, chat string) (all []slack.Message, err error) {
	query := &slack.GetConversationHistoryParameters{ChannelID: chat, Latest: (g.until + 1).ts(), Limit: pageSize}
	for range maxPages {
		err = g.ask(ctx, "conversations.history", func(ctx context.Context) error {
			page, err := g.api.GetConversationHistoryContext(ctx, query)
			if err == nil {
				all, query.Cursor = append(all, page.Messages...), page.ResponseMetaData.NextCursor
			}
			return err
		})
		if err != nil || query.Cursor == "" || len(all) > 0 && momentOf(all[len(all)-1].Timestamp) <= g.after {
			return all, err
		}
	}
	g.log.Warn("too many missed messages; keeping the newest", zap.String("chat", chat))
	return all, nil
}

func (g gap) replies(ctx context.Context, chat, root string) (replies []slack.Message, err error) {
	query := &slack.GetConversationRepliesParameters{ChannelID: chat, Timestamp: root, Oldest: g.after.ts(), Limit: maxPages * pageSize}
	err = g.ask(ctx, "conversations.replies", func(ctx context.Context) (err error) {
		replies, _, _, err = g.api.GetConversationRepliesContext(ctx, query)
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
