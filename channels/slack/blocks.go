package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"gateway/channels/internal/seen"
)

// block is any part of a message's layout: a block, an element, a cell or a text.
// The library's own types lose a whole message over one part of a newer kind.
type block struct {
	plain string // where the part is a string or a number

	Type                                    string
	Text, Title, Subtitle, Description      *block
	Caption                                 *block // of a data_table
	Body, Details, Output, Accessory, Value *block
	Elements, Fields, Blocks, Actions       []block
	Rows                                    [][]block

	URL, Name, Range, Fallback string
	Style                      json.RawMessage // a word on a list, an object on a text
	Indent, Offset             int
	Timestamp                  int64
	User                       string `json:"user_id"`
	Channel                    string `json:"channel_id"`
	Group                      string `json:"usergroup_id"`
	ImageURL                   string `json:"image_url"`
	TitleURL                   string `json:"title_url"`
	AltText                    string `json:"alt_text"`
}

// UnmarshalJSON keeps all that has the expected type.
func (b *block) UnmarshalJSON(data []byte) error {
	type fields block
	switch data[0] {
	case '{':
		return decodeLeniently(data, (*fields)(b))
	case '"':
		return json.Unmarshal(data, &b.plain)
	case '[', 'n':
	default:
		b.plain = string(data)
	}
	return nil
}

// blocks returns the text of blocks, each on lines of its own.
func (r *reader) blocks(blocks []block) string {
	return seen.Lines(seen.Each(blocks, func(b block) string { return strings.TrimRight(r.block(&b), "\n") })...)
}

func (r *reader) block(b *block) string {
	if b == nil {
		return ""
	}
	read := func(part block) string { return r.block(&part) }
	run := func() string { return strings.Join(seen.Each(b.Elements, read), "") }
	switch b.Type {
	case "mrkdwn":
		return r.text(r.block(b.Text))
	case "plain_text":
		return unescaper.Replace(r.block(b.Text))
	case "text", "markdown", "raw_text", "raw_number":
		return cmp.Or(r.block(b.Text), r.block(b.Value))
	case "link":
		return seen.Link(r.block(b.Text), b.URL)
	case "user":
		return r.unwrap("@"+b.User, "")
	case "channel":
		return r.unwrap("#"+b.Channel, "")
	case "usergroup", "broadcast":
		return "@" + b.Group + b.Range
	case "emoji":
		return ":" + b.Name + ":"
	case "date":
		return cmp.Or(b.Fallback, seen.Time(b.Timestamp))
	case "rich_text_section":
		return run()
	case "rich_text_preformatted":
		return seen.Code(run())
	case "rich_text_quote":
		return seen.Quoted(run())
	case "rich_text_list":
		return r.list(b)
	case "context", "actions":
		return seen.Join(" ", seen.Each(b.Elements, read)...)
	case "button":
		return seen.Note("Button", seen.Link(r.block(b.Text), b.URL))
	case "image":
		return seen.Note("Image", r.block(b.Title), b.AltText, b.ImageURL)
	}
	// Sections, tables and whatever Slack adds next keep their text under these names.
	return seen.Lines(b.plain, seen.Link(r.block(b.Title), b.TitleURL), r.block(b.Subtitle), r.block(b.Text),
		r.block(b.Description), r.block(b.Body), r.block(b.Details), r.block(b.Output), r.blocks(b.Fields),
		r.blocks(b.Elements), r.blocks(b.Blocks), r.block(b.Caption), seen.Table(b.Rows, read), r.block(b.Accessory),
		r.blocks(b.Actions))
}

func (r *reader) list(b *block) string {
	const deepest = 8
	var items []string
	for i, item := range b.Elements {
		label := "-"
		if string(b.Style) == `"ordered"` {
			label = fmt.Sprint(b.Offset+i+1, ".")
		}
		items = append(items, strings.Repeat("  ", min(max(b.Indent, 0), deepest))+seen.Item(label, r.block(&item)))
	}
	return seen.Lines(items...)
}
