package whatsapp

import (
	"cmp"
	"slices"
	"time"

	"gateway/channels"
	"gateway/channels/internal/seen"
)

// body is what a message holds. Its type says which field is set.
type body struct {
	Type     string   `json:"type"`
	Text     textBody `json:"text"`
	Image    *media   `json:"image"`
	Document *media   `json:"document"`
	Audio    *media   `json:"audio"`
	Video    *media   `json:"video"`
	Sticker  *media   `json:"sticker"`
	Location *struct {
		Latitude, Longitude float64
		Name, Address, URL  string
	} `json:"location"`
	Contacts    []contact             `json:"contacts"`
	Button      struct{ Text string } `json:"button"`
	Interactive struct {
		Button struct{ Title string } `json:"button_reply"`
		Row    struct{ Title string } `json:"list_reply"`
	} `json:"interactive"`
}

type contact struct {
	Name struct {
		Full string `json:"formatted_name"`
	}
	Phones, Emails []struct{ Phone, Email string }
}

func (c contact) describe() string {
	details := []string{c.Name.Full}
	for _, way := range slices.Concat(c.Phones, c.Emails) {
		details = append(details, way.Phone, way.Email)
	}
	return seen.Note("Contact", details...)
}

// isNotice reports whether b tells of something that its sender did, and asks for no answer.
func (b body) isNotice() bool {
	return slices.Contains([]string{"reaction", "system", "request_welcome", "edit", "revoke"}, b.Type)
}

// fill gives m all that b shows.
func (b body) fill(m *channels.Message) {
	m.Text = b.Text.Body
	if file := cmp.Or(b.Image, b.Document, b.Audio, b.Video, b.Sticker); file != nil {
		m.Text, m.Attachments = file.Caption, []channels.Attachment{file.attachment(b.Type)}
	}
	if cmp.Or(b.Image, b.Document, b.Video) != nil {
		m.Album = "files" // Meta does not say which were picked together, so their times must
	}
	lines := append(seen.Each(b.Contacts, contact.describe), b.Button.Text, b.Interactive.Button.Title, b.Interactive.Row.Title)
	if at := b.Location; at != nil {
		lines = append(lines, seen.Place(at.Latitude, at.Longitude, at.Name, at.Address, at.URL))
	}
	if m.Shown = seen.Lines(lines...); m.Empty() {
		m.Unread = []string{"that kind of message"} // such as a poll, which Meta does not pass on
	}
}

// remember keeps a message for the replies to it, since Meta gives those its id alone.
func (a *Adapter) remember(chat, id string, q channels.Quote) {
	q.Text = channels.Cut(q.Text, longestQuote)
	a.recent.Put(chat+" "+id, q, time.Now())
}

const longestQuote = 4096

// addQuote gives m the message that it replies to, as far as that is known, and remembers m itself.
func (a *Adapter) addQuote(m *channels.Message, repliesTo string) {
	own := channels.Quote{From: m.Sender.Name, Text: m.Body(), Attachments: m.Attachments}
	if len(m.Quotes) > 0 { // it is a forward
		own = m.Quotes[0]
		own.Forwarded = false
	}
	a.remember(m.Chat, m.ID, own)
	if repliesTo != "" {
		q, _ := a.recent.Get(m.Chat+" "+repliesTo, replyWindow)
		m.Quotes = append(m.Quotes, q)
	}
}
