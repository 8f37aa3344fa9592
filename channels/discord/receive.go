package discord

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
)

// arrival waits in a chat's lane. One with no message only makes the chat read what it has missed.
type arrival struct {
	message *message
	// stored is set for a slash command, and closed once that is stored.
	stored chan struct{}
}

func (l *listener) hear(ctx context.Context, m *message) {
	if !m.fromPerson() {
		return
	}
	l.learnMember(m.Guild, m.Author.ID, m.Member, m.ID)
	if m.ChatType != nil && *m.ChatType == discordgo.ChannelTypeDM {
		l.chats.Put(m.Chat, chat{ID: m.Chat, Type: discordgo.ChannelTypeDM}, time.Now())
	}
	l.queue(ctx, arrival{message: m})
}

func (l *listener) queue(ctx context.Context, a arrival) {
	// A guild is searched before it is heard from.
	l.bookmark.Heard(a.message.Chat, ordinal(a.message.ID), a.message.Guild != "")
	l.arrivals.Add(ctx, a.message.Chat, a)
}

// receive stores what one chat missed, then what has just arrived there.
func (l *listener) receive(ctx context.Context, chat string, batch []arrival) {
	l.bookmark.Fill(ctx, chat)
	batch = slices.DeleteFunc(slices.Clone(batch), func(a arrival) bool { return a.message == nil })
	if len(batch) == 0 || l.store(ctx, batch) != nil {
		return
	}
	var moments []catchup.Moment
	for _, a := range batch {
		moments = append(moments, ordinal(a.message.ID))
		if a.stored != nil {
			close(a.stored)
		}
	}
	l.bookmark.Stored(chat, moments...)
}

// store tries until it succeeds or ctx ends, because Discord sends nothing twice.
func (l *listener) store(ctx context.Context, batch []arrival) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	attempt := func() error { return l.tryStore(ctx, batch) }
	return channels.NewBackoff().Retry(ctx, attempt, func(err error, _ time.Duration) bool {
		l.log.Warn("message not stored yet", zap.Error(err))
		return true
	})
}

func (l *listener) tryStore(ctx context.Context, batch []arrival) error {
	messages := make([]channels.Message, len(batch))
	for i, a := range batch {
		where, err := l.place(ctx, a.message.Chat, a.message.Guild)
		if err != nil {
			return err
		}
		botRole, err := l.botRole(ctx, where.Guild, a.message)
		if err != nil {
			return err
		}
		messages[i] = a.message.translate(where, l.self().ID, botRole)
		reader{l.Adapter, where.Guild}.fill(&messages[i], a.message)
		if a.stored != nil {
			messages[i].ID, messages[i].Addressed = "", true // there is no message to reply to
		}
		if where.kind() == channels.DM {
			l.dms.Put(a.message.Author.ID, where.ID, time.Now())
		}
	}
	// Without the content intent, what is not for the bot arrives empty.
	messages = slices.DeleteFunc(messages, func(m channels.Message) bool {
		return m.Kind != channels.DM && m.Body() == "" && len(m.Attachments) == 0 && !m.Addressed &&
			!slices.ContainsFunc(m.Quotes, func(q channels.Quote) bool { return !q.Empty() })
	})
	if len(messages) == 0 {
		return nil
	}
	if err := l.receiver.Receive(ctx, messages...); err != nil {
		return err
	}
	if m := messages[0]; m.Kind == channels.DM { // a batch is from one chat
		l.noteDirectChat(ctx, m.Sender.ID, m.Chat)
	}
	return nil
}

// place describes the chat of an event, making do with the event if Discord will not say.
func (a *Adapter) place(ctx context.Context, id, guild string) (chat, error) {
	where, err := a.chat(ctx, id)
	switch {
	case !channels.IsFinal(err):
		return where, err
	case guild == "":
		return chat{ID: id, Type: discordgo.ChannelTypeDM}, nil
	}
	return chat{ID: id, Guild: guild}, nil
}

// botRole returns the role that Discord made for the bot, if m mentions it.
// It has the bot's name, so people pick it by mistake.
func (a *Adapter) botRole(ctx context.Context, guild string, m *message) (string, error) {
	if guild == "" || len(m.MentionRoles) == 0 {
		return "", nil
	}
	roles, err := a.roles.Load(ctx, guild, layoutAge, a.fetchRoles)
	if err != nil && !channels.IsFinal(err) {
		return "", err
	}
	for _, r := range roles {
		if r.Tags.BotID == a.self().ID && slices.Contains(m.MentionRoles, r.ID) {
			return r.ID, nil
		}
	}
	return "", nil
}

func (m *message) translate(where chat, bot, botRole string) channels.Message {
	out := channels.Message{
		Key:       m.ID,
		ID:        m.ID,
		Address:   channels.Address{Chat: m.Chat},
		Kind:      where.kind(),
		Sender:    sender(m.Author),
		Text:      withoutMentions(m.Content, "<@"+bot+">", "<@!"+bot+">", "<@&"+botRole+">"),
		Addressed: botRole != "" || slices.ContainsFunc(m.Mentions, func(u discordgo.User) bool { return u.ID == bot }),
	}
	if where.Name != "" {
		out.ChatName = "#" + where.Name
	}
	forOthers := m.MentionsAll ||
		slices.ContainsFunc(m.Mentions, func(u discordgo.User) bool { return u.ID != bot }) ||
		slices.ContainsFunc(m.MentionRoles, func(r string) bool { return r != botRole })
	if where.isThread() {
		out.Parent, out.FollowUp = where.Parent, !forOthers
	}
	out.Addressed = out.Addressed || m.RepliesTo != nil && m.RepliesTo.Author.ID == bot
	out.Sent, _ = discordgo.SnowflakeTimestamp(m.ID) // a bad id leaves it unknown
	return out
}

func withoutMentions(text string, mentions ...string) string {
	for _, mention := range mentions {
		text = strings.ReplaceAll(strings.ReplaceAll(text, mention+" ", ""), mention, "")
	}
	return strings.TrimSpace(text)
}
