package telegram

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
)

// The library's own update types predate topics and quotes.
type update struct {
	ID       int64     `json:"update_id"`
	Message  *message  `json:"message"`
	Callback *callback `json:"callback_query"`
}

type message struct {
	ID         int64          `json:"message_id"`
	Date       int64          `json:"date"`
	From       *tgbotapi.User `json:"from"`
	SenderChat *chat          `json:"sender_chat"`
	Chat       chat           `json:"chat"`
	ThreadID   int64          `json:"message_thread_id"`
	InTopic    bool           `json:"is_topic_message"`
	Album      string         `json:"media_group_id"`

	Text            string                   `json:"text"`
	Entities        []tgbotapi.MessageEntity `json:"entities"`
	Caption         string                   `json:"caption"`
	CaptionEntities []tgbotapi.MessageEntity `json:"caption_entities"`
	Rich            *rich                    `json:"rich_message"`

	ReplyTo   *message              `json:"reply_to_message"`
	Elsewhere *message              `json:"external_reply"` // what it replies to in another chat
	Origin    *origin               `json:"origin"`         // of such a message
	Quote     struct{ Text string } `json:"quote"`          // the passage that the sender picked
	Forwarded *origin               `json:"forward_origin"`
	ViaBot    *tgbotapi.User        `json:"via_bot"` // the inline bot that wrote it
	NewTopic  *struct{}             `json:"forum_topic_created"`
	MovedTo   int64                 `json:"migrate_to_chat_id"`
	MovedFrom int64                 `json:"migrate_from_chat_id"`

	media
	extras
	notice bool // Telegram wrote it, about something that the sender did
}

type chat struct {
	ID    int64  `json:"id"`
	Type  string `json:"type"`
	Title string `json:"title"`
}

type callback struct {
	ID      string         `json:"id"`
	From    *tgbotapi.User `json:"from"`
	Message *message       `json:"message"`
	Data    string         `json:"data"`
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }

func (c chat) kind() channels.ChatKind {
	switch c.Type {
	case "private":
		return channels.DM
	case "channel":
		return channels.Channel
	}
	return channels.Group
}

func toSender(u *tgbotapi.User) channels.Sender {
	return channels.Sender{ID: decimal(u.ID), Name: strings.TrimSpace(u.FirstName + " " + u.LastName), Bot: u.IsBot}
}

func (c *callback) toPress() (channels.Press, bool) {
	choice, id, ok := channels.ParsePayload(c.Data)
	if !ok || c.From == nil || c.Message == nil {
		return channels.Press{}, false
	}
	in := c.Message.Chat
	return channels.Press{RequestID: id, Choice: choice, Sender: toSender(c.From), Chat: decimal(in.ID), Kind: in.kind()}, true
}

// toMessage reports false for what is not for us: notices, and another bot's commands.
func (u update) toMessage(me tgbotapi.User) (channels.Message, bool) {
	in := u.Message
	if in == nil || in.From == nil || in.notice {
		return channels.Message{}, false
	}
	m := in.content()
	m.Key = decimal(me.ID) + ":" + decimal(u.ID) // a new token may bring another bot's numbering
	m.ID, m.Sender, m.Album = decimal(in.ID), in.sender(), in.Album
	m.Chat, m.Kind, m.ChatName = decimal(in.Chat.ID), in.Chat.kind(), in.Chat.Title
	if in.Date != 0 {
		m.Sent = time.Unix(in.Date, 0)
	}
	if in.InTopic { // a chain of replies has a thread id too, which cannot be sent to
		m.Thread = decimal(in.ThreadID)
	}
	if m.Empty() && m.Unread == nil {
		m.Unread = []string{"that kind of message"}
	}
	if in.Forwarded != nil {
		return m.AsForwarded(in.Forwarded.name()), true
	}
	if in.ViaBot != nil { // the sender picked a title from a list, and may never have seen the text
		return m.AsForwarded(toSender(in.ViaBot).Name), true
	}

	var ours bool
	m.Restyled, m.Break = in.Rich != nil || restyled(m.Text, in.entities()), breakAfter(in.Text)
	body, _, _ := readText(m.Body(), in.entities(), me.UserName)
	if m.Text, m.Addressed, ours = readText(m.Text, in.entities(), me.UserName); !ours {
		return m, false
	}
	m.Show(body)
	// Within a topic, whatever answers nothing else answers the topic's opening notice.
	if to := cmp.Or(in.Elsewhere, in.ReplyTo); to != nil && to.NewTopic == nil {
		m.Quotes = []channels.Quote{to.asQuote(in.Quote.Text)}
		m.Addressed = m.Addressed || to.From != nil && to.From.ID == me.ID
	}
	return m, true
}

func (in *message) sender() channels.Sender {
	switch c := in.SenderChat; {
	case c != nil: // From is then a placeholder that anyone can appear as
		return channels.Sender{ID: decimal(c.ID), Name: c.Title, Bot: true}
	case in.From == nil:
		return channels.Sender{}
	}
	return toSender(in.From)
}

// readText takes the bot's name out of text. It is not ours if it is a command for another bot.
func readText(text string, entities []tgbotapi.MessageEntity, bot string) (rest string, addressed, ours bool) {
	if strings.HasPrefix(text, "/") {
		end := 1 + nameLength(text[1:])
		if suffix, ok := strings.CutPrefix(text[end:], "@"); ok {
			n := nameLength(suffix)
			ours = strings.EqualFold(suffix[:n], bot)
			return text[:end] + suffix[n:], ours, ours
		}
	}
	start := findMention(text, entities, bot)
	if start < 0 {
		return text, false, true
	}
	before, after := text[:start], text[start+1+len(bot):]
	switch {
	case strings.TrimSpace(before) == "":
		return strings.TrimLeftFunc(strings.TrimLeft(after, ",:"), unicode.IsSpace), true, true
	case strings.ContainsAny(text[:1], "/!") && strings.ContainsAny(strings.TrimSpace(before), " \n"):
		return text, true, true // a command's arguments run exactly as typed
	}
	return strings.TrimSuffix(before, " ") + after, true, true
}

// findMention returns where text first says @bot outside code and addresses, or -1.
func findMention(text string, entities []tgbotapi.MessageEntity, bot string) int {
	for start, end := range mentions(text) {
		if !strings.EqualFold(text[start+1:end], bot) {
			continue
		}
		offset := channels.Units(text[:start])
		if !slices.ContainsFunc(entities, func(e tgbotapi.MessageEntity) bool {
			return (e.IsCode() || e.IsPre() || e.IsURL()) && e.Offset <= offset && offset < e.Offset+e.Length
		}) {
			return start
		}
	}
	return -1
}
