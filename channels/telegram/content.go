package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
	"gateway/channels/internal/seen"
)

// extras are what a message can hold that is neither text nor a file.
type extras struct {
	Location *location `json:"location"`
	Venue    *struct{ Title, Address string }
	Contact  *tgbotapi.Contact
	Sticker  *struct{ Emoji string }
	Dice     *tgbotapi.Dice
	Poll     *struct {
		Question string
		Options  []option
	}
	Checklist *struct {
		Title string
		Tasks []option
	}
	Keyboard struct {
		Rows [][]button `json:"inline_keyboard"`
	} `json:"reply_markup"`

	Story, Game, Invoice, Giveaway *struct{}
	PaidMedia                      *struct{} `json:"paid_media"`
	ReplyToStory                   *struct{} `json:"reply_to_story"`
}

type location struct{ Latitude, Longitude float64 }

type button struct{ Text, URL string }

// option is an answer in a poll, or a task in a checklist.
type option struct {
	Text   string
	DoneAt int64 `json:"completion_date"`
}

// origin is who first wrote a message that is forwarded, or quoted from another chat.
type origin struct {
	User       *tgbotapi.User `json:"sender_user"`
	HiddenUser string         `json:"sender_user_name"`
	Group      chat           `json:"sender_chat"`
	Channel    chat           `json:"chat"`
}

func (o *origin) name() string {
	if o.User != nil {
		return toSender(o.User).Name
	}
	return cmp.Or(o.HiddenUser, o.Group.Title, o.Channel.Title)
}

// notices start the names of the fields that mark a service message, as of Bot API 10.1.
var notices = strings.Fields(`new_chat_ left_chat_ delete_chat_ chat_ group_chat_ supergroup_chat_ channel_chat_ migrate_
	message_auto_delete_ pinned_message successful_payment refunded_payment users_shared gift unique_gift connected_website
	write_access_allowed passport_data proximity_alert_ boost_added checklist_tasks_ direct_message_price_ forum_topic_
	general_forum_topic_ giveaway_ managed_bot_ paid_message_price_ poll_option_ suggested_post_ video_chat_ web_app_data`)

// UnmarshalJSON keeps all that has the expected type, and tells a notice from a kind of message that we do not know.
func (in *message) UnmarshalJSON(data []byte) error {
	type fields message
	_ = json.Unmarshal(data, (*fields)(in)) // data is valid, so only a field can be at fault
	if in.Text != "" || !in.content().Empty() {
		return nil
	}
	var present map[string]json.RawMessage
	_ = json.Unmarshal(data, &present) // what is no object has no fields
	for name := range present {
		in.notice = in.notice || slices.ContainsFunc(notices, func(start string) bool { return strings.HasPrefix(name, start) })
	}
	return nil
}

func (in *message) entities() []tgbotapi.MessageEntity {
	return slices.Concat(in.Entities, in.CaptionEntities)
}

// content returns a message with only the text, the files and the unread parts of in.
func (in *message) content() channels.Message {
	m := channels.Message{Text: cmp.Or(in.Text, in.Caption), Attachments: in.attachments(), Unread: in.unread()}
	text := withLinks(m.Text, in.entities())
	if in.Rich != nil {
		text = in.Rich.read(&m)
		m.Text = cmp.Or(m.Text, text)
	}
	m.Show(seen.Lines(text, in.describe()))
	return m
}

// asQuote returns in as a reply shows it: only the picked passage, if there is one.
func (in *message) asQuote(passage string) channels.Quote {
	m := in.content()
	q := channels.Quote{From: in.sender().Name, Text: cmp.Or(passage, m.Body()), Attachments: m.Attachments}
	if first := cmp.Or(in.Forwarded, in.Origin); first != nil {
		q.From = first.name()
	}
	return q
}

// withLinks adds to text the address behind each link. Telegram counts in UTF-16 units.
func withLinks(text string, entities []tgbotapi.MessageEntity) string {
	if !slices.ContainsFunc(entities, tgbotapi.MessageEntity.IsTextLink) {
		return text
	}
	units := utf16.Encode([]rune(text))
	var b strings.Builder
	done := 0
	for _, e := range entities {
		if e.IsTextLink() && e.Offset >= done && e.Offset <= len(units) && e.Length >= 0 && e.Length <= len(units)-e.Offset {
			b.WriteString(string(utf16.Decode(units[done:e.Offset])))
			done = e.Offset + e.Length
			b.WriteString(seen.Link(string(utf16.Decode(units[e.Offset:done])), e.URL))
		}
	}
	return b.String() + string(utf16.Decode(units[done:]))
}

func (x extras) describe() string {
	var text string
	switch {
	case x.Venue != nil && x.Location != nil:
		text = seen.Place(x.Location.Latitude, x.Location.Longitude, x.Venue.Title, x.Venue.Address)
	case x.Location != nil:
		text = seen.Place(x.Location.Latitude, x.Location.Longitude)
	case x.Contact != nil:
		text = seen.Note("Contact", seen.Join(" ", x.Contact.FirstName, x.Contact.LastName), x.Contact.PhoneNumber)
	case x.Sticker != nil:
		text = seen.Note("Sticker", x.Sticker.Emoji)
	case x.Dice != nil:
		text = seen.Note("Dice", x.Dice.Emoji, fmt.Sprint(x.Dice.Value))
	case x.Poll != nil:
		text = seen.Poll(x.Poll.Question, seen.Each(x.Poll.Options, func(o option) string { return o.Text }))
	case x.Checklist != nil:
		tasks := seen.Each(x.Checklist.Tasks, func(o option) string { return seen.Task(o.DoneAt != 0, o.Text) })
		text = seen.Lines(seen.Note("Checklist", x.Checklist.Title), seen.Lines(tasks...))
	}
	buttons := seen.Each(slices.Concat(x.Keyboard.Rows...), func(b button) string { return seen.Note("Button", seen.Link(b.Text, b.URL)) })
	return seen.Lines(text, strings.Join(buttons, " "))
}

func (x extras) unread() []string {
	switch {
	case x.Story != nil, x.ReplyToStory != nil:
		return []string{"a story"}
	case x.Game != nil:
		return []string{"a game"}
	case x.Invoice != nil:
		return []string{"an invoice"}
	case x.Giveaway != nil:
		return []string{"a giveaway"}
	case x.PaidMedia != nil:
		return []string{"paid media"}
	}
	return nil
}
