package telegram

import (
	"cmp"
	"encoding/json"
	"strings"

	"gateway/channels"
	"gateway/channels/internal/seen"
)

// rich is any part of a rich message (Bot API 10.1): a block, a list's item, a cell or a stretch of text.
type rich struct {
	plain string // where the part is a string
	run   []rich // where it is an array

	Type                           string
	Text, Caption, Credit, Summary *rich
	Blocks, Items                  []rich
	Cells                          [][]rich
	Label, URL, Expression         string
	Email                          string `json:"email_address"`
	Emoji                          string `json:"alternative_text"`
	Checkbox                       bool   `json:"has_checkbox"`
	Checked                        bool   `json:"is_checked"`
	Location                       *location
	media
}

// UnmarshalJSON keeps all that has the expected type.
func (r *rich) UnmarshalJSON(data []byte) error {
	type fields rich
	var into any = (*fields)(r)
	switch data[0] {
	case '"':
		into = &r.plain
	case '[':
		into = &r.run
	}
	_ = json.Unmarshal(data, into) // data is valid, so only a field can be at fault
	return nil
}

// read returns the text of r, and adds to m its files and what cannot be read.
func (r *rich) read(m *channels.Message) string {
	if r == nil {
		return ""
	}
	read := func(part rich) string { return part.read(m) }
	files := r.attachments()
	m.Attachments = append(m.Attachments, files...)
	text := r.plain + strings.Join(seen.Each(r.run, read), "") + r.Text.read(m) + r.Expression + r.Emoji
	text = seen.Lines(r.Summary.read(m), text, seen.Lines(seen.Each(r.Blocks, read)...), seen.Table(r.Cells, read))
	for _, item := range r.Items {
		if entry := read(item); item.Checkbox {
			text = seen.Lines(text, seen.Task(item.Checked, entry))
		} else {
			text = seen.Lines(text, seen.Item(cmp.Or(item.Label, "-"), entry))
		}
	}
	switch r.Type {
	case "url", "email_address":
		text = seen.Link(text, cmp.Or(r.URL, r.Email))
	case "code":
		text = "`" + text + "`"
	case "pre":
		text = seen.Code(text)
	case "blockquote", "pullquote":
		text = seen.Quoted(text)
	case "divider":
		text = "---"
	case "", "anchor", "paragraph":
	default:
		if r.Location != nil {
			text = seen.Place(r.Location.Latitude, r.Location.Longitude)
		} else if text == "" && files == nil && r.Text == nil && r.Blocks == nil {
			m.Unread = append(m.Unread, "a part of that formatted message")
		}
	}
	return seen.Lines(text, r.Caption.read(m), r.Credit.read(m))
}
