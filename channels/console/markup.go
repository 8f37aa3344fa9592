package console

import (
	"html"
	"strings"

	"gateway/channels"
)

// maxMarkup keeps one message, and so one page of them, to a size that a phone can draw.
const maxMarkup = 128 << 10

// Format implements [channels.Adapter]. The markup is HTML in which line
// breaks count. It loads nothing, and all that the Markdown held is escaped.
func (*Adapter) Format(markdown string) []channels.Part {
	dialect := channels.Dialect{
		Limit:  maxMarkup,
		Text:   html.EscapeString,
		Code:   func(text string) string { return "<code>" + html.EscapeString(text) + "</code>" },
		Block:  func(text, _ string) string { return "<pre><code>" + html.EscapeString(text) + "</code></pre>" },
		Bold:   channels.Wrap("<strong>", "</strong>"),
		Italic: channels.Wrap("<em>", "</em>"),
		Strike: channels.Wrap("<s>", "</s>"),
		Quote:  channels.Wrap("<blockquote>", "</blockquote>"),
		Link:   link,
		Table:  table,
	}
	return dialect.Format(markdown)
}

func link(markup, url string) string {
	url = html.EscapeString(url)
	if markup == "" {
		markup = url
	}
	return `<a href="` + url + `" target="_blank" rel="noopener noreferrer">` + markup + "</a>"
}

func table(rows [][]string, headed bool) string {
	var b strings.Builder
	for i, row := range rows {
		tag := "td"
		if headed && i == 0 {
			tag = "th"
		}
		b.WriteString("<tr>")
		for _, cell := range row {
			b.WriteString("<" + tag + ">" + cell + "</" + tag + ">")
		}
		b.WriteString("</tr>")
	}
	return "<table>" + b.String() + "</table>"
}
