package discord

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/seen"
)

// component is any part of a message's layout, such as a container, a text or a button.
type component struct {
	Content, Label, URL, Description string
	Components, Items                []component
	Accessory                        *component
	Media, File                      *upload
}

type upload struct {
	URL        string `json:"url"`
	MIME       string `json:"content_type"`
	Attachment string `json:"attachment_id"` // set if the file was uploaded with the message
}

type poll struct {
	Question struct{ Text string }
	Answers  []pollAnswer
}

type pollAnswer struct {
	Media struct{ Text string } `json:"poll_media"`
}

type sticker struct{ Name string }

// tag matches what the apps show as a person, a role, a channel, an emoji or a time.
var tag = regexp.MustCompile(`<(@!?|@&|#|t:|a?:\w+:)(\d+)(?::\w)?>`)

// reader turns messages of one guild into what a person sees of them. It makes no call to Discord.
type reader struct {
	*Adapter
	guild string
}

// fill gives out all that a person's message shows. What others wrote goes into its quotes.
func (r reader) fill(out *channels.Message, m *message) {
	out.Show(r.named(seen.Lines(out.Text, m.extras()), m))
	out.Attachments = m.files()
	if to := m.RepliesTo; to != nil {
		out.Quotes = append(out.Quotes, r.quote(to))
	} else if m.Type == discordgo.MessageTypeReply { // it was deleted
		out.Quotes = append(out.Quotes, channels.Quote{})
	}
	for _, forward := range m.Forwards {
		q := r.quote(&forward.Message)
		q.From, q.Forwarded = r.chatName(m.Reference.Chat), true // Discord does not say who wrote it
		out.Quotes = append(out.Quotes, q)
	}
	for _, e := range m.Embeds { // the previews of its links
		if text := embedText(e); text != "" {
			out.Quotes = append(out.Quotes, channels.Quote{Text: text})
		}
	}
}

// quote returns all that someone else's message shows. Alerts keep their substance in embeds and components.
func (r reader) quote(m *message) channels.Quote {
	text := seen.Lines(m.Content, m.extras(), seen.Lines(seen.Each(m.Embeds, embedText)...))
	q := channels.Quote{From: sender(m.Author).Name, Text: r.named(text, m), Attachments: m.files()}
	for _, forward := range m.Forwards {
		inner := r.quote(&forward.Message)
		q.Text, q.Attachments = seen.Lines(q.Text, inner.Text), append(q.Attachments, inner.Attachments...)
	}
	return q
}

// named replaces each tag in text by what the apps show, where that is known.
func (r reader) named(text string, m *message) string {
	return tag.ReplaceAllStringFunc(text, func(whole string) string {
		parts := tag.FindStringSubmatch(whole)
		switch kind, id := parts[1], parts[2]; kind {
		case "@", "@!":
			if i := slices.IndexFunc(m.Mentions, func(u discordgo.User) bool { return u.ID == id }); i >= 0 {
				return "@" + sender(m.Mentions[i]).Name
			}
		case "@&":
			roles, _ := r.roles.Get(r.guild, forever)
			if i := slices.IndexFunc(roles, func(r role) bool { return r.ID == id && r.Name != "" }); i >= 0 {
				return "@" + roles[i].Name
			}
		case "#":
			return cmp.Or(r.chatName(id), whole)
		case "t:":
			if unix, err := strconv.ParseInt(id, 10, 64); err == nil {
				return seen.Time(unix)
			}
		default:
			return strings.TrimPrefix(kind, "a")
		}
		return whole
	})
}

func (r reader) chatName(id string) string {
	if c, _ := r.chats.Get(id, forever); c.Name != "" {
		return "#" + c.Name
	}
	return ""
}

// extras returns the text of a message's components, stickers and poll.
func (m *message) extras() string {
	lines := seen.Each(m.Components, component.text)
	lines = append(lines, seen.Each(m.Stickers, func(s sticker) string { return seen.Note("Sticker", s.Name) })...)
	if p := m.Poll; p != nil {
		lines = append(lines, seen.Poll(p.Question.Text, seen.Each(p.Answers, func(a pollAnswer) string { return a.Media.Text })))
	}
	return seen.Lines(lines...)
}

func (c component) parts() []component {
	parts := slices.Concat(c.Components, c.Items)
	if c.Accessory != nil {
		parts = append(parts, *c.Accessory)
	}
	return parts
}

func (c component) text() string {
	own := c.Content
	switch {
	case c.Label != "" || c.URL != "":
		own = seen.Note("Button", seen.Link(c.Label, c.URL))
	case c.Media != nil:
		own = seen.Note("Image", c.Description, c.Media.URL)
	}
	return seen.Lines(own, seen.Lines(seen.Each(c.parts(), component.text)...))
}

// files returns what was uploaded with m. A file in a component may be listed there alone.
func (m *message) files() (files []channels.Attachment) {
	var ids []string
	for _, f := range m.Attachments {
		ids = append(ids, f.ID)
		files = append(files, channels.Attachment{Name: f.Filename, MIME: f.ContentType, Size: int64(f.Size), Ref: f.URL})
	}
	for rest := slices.Clone(m.Components); len(rest) > 0; rest = append(rest[1:], rest[0].parts()...) {
		if f := cmp.Or(rest[0].File, rest[0].Media); f != nil && f.Attachment != "" && !slices.Contains(ids, f.Attachment) {
			address, _, _ := strings.Cut(f.URL, "?")
			files = append(files, channels.Attachment{Name: path.Base(address), MIME: f.MIME, Ref: f.URL})
		}
	}
	return files
}

func embedText(e discordgo.MessageEmbed) string {
	var lines []string
	if e.Author != nil {
		lines = append(lines, e.Author.Name)
	}
	if e.Title != "" {
		lines = append(lines, seen.Link(e.Title, e.URL))
	}
	lines = append(lines, e.Description)
	for _, f := range e.Fields {
		if f != nil {
			lines = append(lines, f.Name+": "+f.Value)
		}
	}
	if e.Image != nil {
		lines = append(lines, seen.Note("Image", e.Image.URL))
	}
	if e.Footer != nil {
		lines = append(lines, e.Footer.Text)
	}
	return seen.Lines(lines...)
}
