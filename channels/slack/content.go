package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/seen"
)

// maxLookups bounds the names and files that are asked after for one message.
const maxLookups = 20

// body is what a message or an attachment shows.
type body struct {
	Text        string       `json:"text"`
	Blocks      []block      `json:"blocks"`
	Files       []file       `json:"files"`
	Attachments []attachment `json:"attachments"`
}

type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	MIME     string `json:"mimetype"`
	Size     int64  `json:"size"`
	URL      string `json:"url_private"`
	Access   string `json:"file_access"`
	External bool   `json:"is_external"`
}

// attachment is a pasted table, a shared message, a link's preview or a program's alert.
type attachment struct {
	body
	IsMessage bool   `json:"is_msg_unfurl"`
	IsShare   bool   `json:"is_share"`
	Source    string `json:"from_url"`
	AppSource string `json:"app_unfurl_url"`
	Service   string `json:"service_name"`
	Author    string `json:"author_name"`
	AuthorID  string `json:"author_id"`
	Link      string `json:"title_link"`
	Image     string `json:"image_url"`

	Pretext, Title, Footer, Fallback string
	Fields                           []struct{ Title, Value block }
	Shared                           []struct{ Message body } `json:"message_blocks"`
}

// decodeLeniently skips a field of an unexpected type. Programs put all sorts in their
// messages, such as a number for a colour, and one of them must not cost the rest.
func decodeLeniently(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return nil
	}
	return err
}

// reader turns one message into what a person sees of it.
type reader struct {
	*Adapter
	ctx     context.Context
	bot     string // whose mention is left out
	lookups int
	unread  []string
}

// mayLookUp counts one more call to Slack.
func (r *reader) mayLookUp() bool {
	r.lookups++
	return r.lookups <= maxLookups
}

// text is [readText], with people and channels by name.
func (r *reader) text(raw string) string { return rewrite(raw, r.bot, r.unwrap).text }

func (r *reader) unwrap(target, label string) string {
	if id, ok := strings.CutPrefix(target, "@"); ok {
		p, known := r.people.Get(id, nameAge)
		if !known && r.mayLookUp() {
			p.name = r.nameOf(r.ctx, id)
		}
		label = cmp.Or(p.name, label)
	} else if id, ok := strings.CutPrefix(target, "#"); ok && label == "" && r.mayLookUp() {
		c, _ := r.chatOf(r.ctx, id, "") // the id will do
		label = strings.TrimPrefix(c.name, "#")
	}
	return unwrap(target, label)
}

// shown returns the text and the blocks of b, without its attachments.
func (r *reader) shown(b body) string {
	text := r.text(b.Text)
	if b.Text != "" { // it repeats the rich text
		b.Blocks = slices.DeleteFunc(slices.Clone(b.Blocks), func(b block) bool { return b.Type == "rich_text" })
	}
	blocks := r.blocks(b.Blocks)
	if strings.Contains(blocks, text) { // a program's text is for notifications
		return blocks
	}
	return seen.Lines(text, blocks)
}

// fill gives m all that a person's message shows. What others wrote goes into its quotes.
func (r *reader) fill(m *channels.Message, b body) {
	text := r.shown(b)
	m.Attachments, r.bot = r.attached(b.Files, &text), ""
	for _, a := range b.Attachments {
		if q := r.attachment(a); a.IsMessage || a.IsShare || a.Source != "" || a.AppSource != "" {
			m.Quotes = append(m.Quotes, q)
		} else {
			text, m.Attachments = seen.Lines(text, q.Text), append(m.Attachments, q.Attachments...)
		}
	}
	m.Show(text)
	m.Unread = r.unread
}

// quote returns all that someone else's message shows.
func (r *reader) quote(b body) (q channels.Quote) {
	q.Text = r.shown(b)
	q.Attachments = r.attached(b.Files, &q.Text)
	for _, a := range b.Attachments {
		inner := r.attachment(a)
		q.Text, q.Attachments = seen.Lines(q.Text, inner.From, inner.Text), append(q.Attachments, inner.Attachments...)
	}
	return q
}

func (r *reader) attachment(a attachment) channels.Quote {
	for _, shared := range a.Shared {
		a.Blocks, a.Attachments = slices.Concat(a.Blocks, shared.Message.Blocks), slices.Concat(a.Attachments, shared.Message.Attachments)
	}
	q := r.quote(a.body)
	lines := []string{r.text(a.Pretext), seen.Link(r.text(a.Title), a.Link), q.Text}
	for _, f := range a.Fields {
		lines = append(lines, seen.Join(": ", r.text(f.Title.plain), r.text(f.Value.plain)))
	}
	if a.Image != "" {
		lines = append(lines, seen.Note("Image", a.Image))
	}
	if q.Text = seen.Lines(lines...); q.Empty() {
		q.Text = r.text(a.Fallback)
	}
	if !a.IsMessage && !a.IsShare { // theirs says only where it was posted
		q.Text = seen.Lines(q.Text, r.text(a.Footer))
	}
	if q.From, q.Forwarded = cmp.Or(a.Author, a.Service), a.IsShare; q.From == "" && a.AuthorID != "" {
		q.From = strings.TrimPrefix(r.unwrap("@"+a.AuthorID, ""), "@")
	}
	return q
}

// attached returns the files that Slack holds, and adds to text a link to each that another service does.
func (r *reader) attached(files []file, text *string) (held []channels.Attachment) {
	for _, f := range files {
		// A file from another organisation comes as an id alone.
		withheld := f.Access == "check_file_info" && f.URL == ""
		if withheld && r.mayLookUp() {
			if found, err := r.fileInfo(r.ctx, f.ID); err == nil {
				f = found
			} else {
				r.log.Debug("no details of a file yet", zap.Error(err))
			}
		}
		switch {
		case f.External:
			*text = seen.Lines(*text, seen.Note("Linked file", seen.Link(f.Name, f.URL)))
		case f.URL != "":
			held = append(held, channels.Attachment{Name: f.Name, MIME: f.MIME, Size: f.Size, Ref: f.URL})
		case withheld:
			held = append(held, channels.Attachment{Name: f.Name, Ref: byID + f.ID})
		default:
			r.unread = append(r.unread, "a file that Slack has deleted or hidden")
		}
	}
	return held
}
