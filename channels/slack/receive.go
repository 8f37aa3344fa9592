package slack

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
)

// lookupWithin bounds what is asked of Slack before an event is acknowledged.
const lookupWithin = time.Second

// event is a message, from the socket or from history, or an app_mention. One mention
// raises both, in either order, so nothing here may depend on which it is.
type event struct {
	Type        string    `json:"type"`
	Subtype     string    `json:"subtype"`
	Channel     string    `json:"channel"`
	ChannelType string    `json:"channel_type"` // absent from app_mention
	User        string    `json:"user"`
	BotID       string    `json:"bot_id"`
	TS          string    `json:"ts"`
	ThreadTS    string    `json:"thread_ts"`
	RootAuthor  string    `json:"parent_user_id"`
	LatestReply string    `json:"latest_reply"`
	Edited      *struct{} `json:"edited"`
	// A program posts under one of these names.
	Username string                `json:"username"`
	Program  struct{ Name string } `json:"bot_profile"`
	body
}

func (e event) key() string        { return e.Channel + ":" + e.TS }
func (e event) at() catchup.Moment { return catchup.Parse(e.TS) }

// delivery is an event and the id that acknowledges it.
type delivery struct {
	envelope string
	event    event
	twin     *twin // set if the event may lack its files
}

// isSlack reports whether Slack itself writes as user.
func isSlack(user string) bool { return user == "USLACKBOT" || user == "USLACK" }

// fromPerson reports whether e is a new message that a person wrote.
func (e event) fromPerson(bot string) bool {
	switch e.Subtype {
	case "", "file_share", "thread_broadcast", "me_message":
		return (e.Type == "message" || e.Type == "app_mention") && e.Edited == nil && e.Channel != "" && e.TS != "" &&
			e.BotID == "" && e.User != "" && e.User != bot && !isSlack(e.User)
	}
	return false
}

// receive stores one chat's events, then acknowledges them.
func (l *listener) receive(ctx context.Context, batch []delivery) {
	var events []event
	var moments []catchup.Moment
	for _, d := range batch {
		if d.twin != nil {
			l.complete(ctx, &d.event, d.twin)
		}
		events, moments = append(events, d.event), append(moments, d.event.at())
	}
	if l.store(ctx, events) != nil {
		return
	}
	l.bookmark.Stored(events[0].Channel, moments...)
	for _, d := range batch {
		l.ack(ctx, d.envelope)
	}
}

// store tries until it succeeds or ctx ends, because Slack gives up after five minutes.
func (l *listener) store(ctx context.Context, events []event) error {
	attempt := func() error { return l.tryStore(ctx, events) }
	return channels.NewBackoff().Retry(ctx, attempt, func(err error, _ time.Duration) bool {
		l.log.Warn("message not stored yet", zap.Error(err))
		return true
	})
}

func (l *listener) tryStore(ctx context.Context, events []event) error {
	lookups, cancel := context.WithTimeout(ctx, lookupWithin)
	defer cancel()
	var messages []channels.Message
	for _, e := range events {
		within := lookups
		if e.ChannelType == "" { // the kind of chat decides who is answered, so it is worth a wait
			within = ctx
		}
		where, err := l.chatOf(within, e.Channel, e.ChannelType)
		if err != nil {
			return err
		}
		messages = append(messages, l.translate(lookups, e, where))
	}
	return l.receiver.Receive(ctx, messages...)
}

func (l *listener) translate(ctx context.Context, e event, where chat) channels.Message {
	bot := l.bot.UserID
	typed := readText(e.Text, bot)
	inThread := e.ThreadTS != "" && e.ThreadTS != e.TS
	m := channels.Message{
		Key:      e.key(),
		ID:       e.TS,
		Address:  channels.Address{Chat: e.Channel, Thread: e.ThreadTS},
		Kind:     where.kind,
		ChatName: where.name,
		Sender:   channels.Sender{ID: e.User, Name: l.nameOf(ctx, e.User)},
		Sent:     timeOf(e.at()),
		Text:     typed.text,
		FollowUp: inThread && !typed.mentionsOthers,
	}
	m.Addressed = typed.mentionsBot || m.FollowUp && e.RootAuthor == bot
	if m.Kind != channels.DM {
		m.Thread = cmp.Or(e.ThreadTS, e.TS)
	}
	(&reader{Adapter: l.Adapter, ctx: ctx, bot: bot}).fill(&m, e.body)
	return m
}
