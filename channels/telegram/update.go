package telegram

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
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
	From       *tgbotapi.User `json:"from"`
	SenderChat *chat          `json:"sender_chat"`
	Chat       chat           `json:"chat"`
	ThreadID   int64          `json:"message_thread_id"`
	InTopic    bool           `json:"is_topic_message"`

	Text            string                   `json:"text"`
	Entities        []tgbotapi.MessageEntity `json:"entities"`
	Caption         string                   `json:"caption"`
	CaptionEntities []tgbotapi.MessageEntity `json:"caption_entities"`

	ReplyTo   *message              `json:"reply_to_message"`
	Quote     struct{ Text string } `json:"quote"` // the passage that the sender picked
	Forwarded *struct{}             `json:"forward_origin"`
	NewTopic  *struct{}             `json:"forum_topic_created"`
	MovedTo   int64                 `json:"migrate_to_chat_id"`

	media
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

// toMessage reports false for what is not for us: notices, stickers, another bot's commands.
func (u update) toMessage(me tgbotapi.User) (channels.Message, bool) {
	in := u.Message
	if in == nil || in.From == nil {
		return channels.Message{}, false
	}
	m := channels.Message{
		Key:         decimal(me.ID) + ":" + decimal(u.ID), // a new token may bring another bot's numbering
		ID:          decimal(in.ID),
		Address:     channels.Address{Chat: decimal(in.Chat.ID)},
		Kind:        in.Chat.kind(),
		ChatName:    in.Chat.Title,
		Sender:      toSender(in.From),
		Attachments: in.attachments(),
	}
	if in.InTopic { // a chain of replies has a thread id too, which cannot be sent to
		m.Thread = decimal(in.ThreadID)
	}
	if c := in.SenderChat; c != nil { // From is then a placeholder that anyone can appear as
		m.Sender = channels.Sender{ID: decimal(c.ID), Name: c.Title, Bot: true}
	}
	if m.Text = cmp.Or(in.Text, in.Caption); m.Text == "" && m.Attachments == nil {
		return m, false
	}
	if in.Forwarded != nil {
		return m.AsForwarded(), true
	}

	var ours bool
	entities := slices.Concat(in.Entities, in.CaptionEntities)
	m.Restyled = restyled(m.Text, entities)
	if m.Text, m.Addressed, ours = readText(m.Text, entities, me.UserName); !ours {
		return m, false
	}
	m.Quote = in.Quote.Text
	// Within a topic, whatever answers nothing else answers the topic's opening notice.
	if to := in.ReplyTo; to != nil && to.NewTopic == nil {
		m.Quote = cmp.Or(m.Quote, to.Text, to.Caption)
		m.Addressed = m.Addressed || to.From != nil && to.From.ID == me.ID
	}
	return m, true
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
