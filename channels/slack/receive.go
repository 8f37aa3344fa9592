package slack

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
)

// lookupWithin bounds what is asked of Slack before an event is acknowledged.
const lookupWithin = time.Second

// event is a message or an app_mention. One mention raises both, in either
// order, so nothing here may depend on which it is.
type event struct {
	Type        string       `json:"type"`
	Subtype     string       `json:"subtype"`
	Channel     string       `json:"channel"`
	ChannelType string       `json:"channel_type"` // absent from app_mention
	User        string       `json:"user"`
	BotID       string       `json:"bot_id"`
	Text        string       `json:"text"`
	TS          string       `json:"ts"`
	ThreadTS    string       `json:"thread_ts"`
	RootAuthor  string       `json:"parent_user_id"`
	Edited      *struct{}    `json:"edited"`
	Files       []file       `json:"files"`
	Attachments []attachment `json:"attachments"`
}

type file struct {
	Name string `json:"name"`
	MIME string `json:"mimetype"`
	Size int64  `json:"size"`
	URL  string `json:"url_private"`
}

type attachment struct {
	IsMessage bool   `json:"is_msg_unfurl"`
	IsShare   bool   `json:"is_share"`
	Text      string `json:"text"`
}

// delivery is an event and the id that acknowledges it.
type delivery struct {
	envelope string
	event    event
}

// fromPerson reports whether e is a new message that a person wrote.
func (e *event) fromPerson(bot string) bool {
	switch e.Subtype {
	case "", "file_share", "thread_broadcast", "me_message":
		return (e.Type == "message" || e.Type == "app_mention") && e.Edited == nil && e.Channel != "" && e.TS != "" &&
			e.BotID == "" && e.User != "" && e.User != bot && e.User != "USLACKBOT"
	}
	return false
}

// receive stores one chat's events, then acknowledges them.
func (l *listener) receive(ctx context.Context, batch []delivery) {
	lookups, cancel := context.WithTimeout(ctx, lookupWithin)
	defer cancel()
	var messages []channels.Message
	var taken []delivery
	var moments []catchup.Moment
	for _, d := range batch {
		where, err := l.chatOf(lookups, d.event.Channel, d.event.ChannelType)
		if err != nil {
			l.log.Warn("cannot tell what kind of chat a mention is in; leaving it for Slack to send again", zap.Error(err))
			continue
		}
		messages, taken = append(messages, l.translate(lookups, d.event, where)), append(taken, d)
		moments = append(moments, catchup.Parse(d.event.TS))
	}
	if len(messages) == 0 {
		return
	}
	if err := l.receiver.Receive(ctx, messages...); err != nil {
		if ctx.Err() == nil {
			l.log.Warn("message not stored; leaving it for Slack to send again", zap.Error(err))
		}
		return
	}
	l.bookmark.Stored(taken[0].event.Channel, moments...)
	for _, d := range taken {
		l.ack(ctx, d.envelope)
	}
}

func (l *listener) translate(ctx context.Context, e event, where chat) channels.Message {
	bot := l.bot.UserID
	typed := readText(e.Text, bot)
	inThread := e.ThreadTS != "" && e.ThreadTS != e.TS
	m := channels.Message{
		Key:      e.Channel + ":" + e.TS,
		ID:       e.TS,
		Address:  channels.Address{Chat: e.Channel, Thread: e.ThreadTS},
		Kind:     where.kind,
		ChatName: where.name,
		Sender:   channels.Sender{ID: e.User, Name: l.nameOf(ctx, e.User)},
		Text:     typed.text,
		FollowUp: inThread && !typed.mentionsOthers,
	}
	m.Addressed = typed.mentionsBot || m.FollowUp && e.RootAuthor == bot
	if m.Kind != channels.DM {
		m.Thread = cmp.Or(e.ThreadTS, e.TS)
	}
	var quotes []string
	for _, shared := range e.Attachments {
		if shared.IsMessage || shared.IsShare {
			quotes = append(quotes, readText(shared.Text, "").text)
		}
	}
	m.Quote = strings.Join(quotes, "\n")
	for _, f := range e.Files {
		m.Attachments = append(m.Attachments, channels.Attachment{Name: f.Name, MIME: f.MIME, Size: f.Size, Ref: f.URL})
	}
	return m
}
