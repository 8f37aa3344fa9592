package telegram

import (
	"html"
	"iter"
	"strings"

	"gateway/channels"
)

// What one message may hold. Telegram drops the styles past maxEntities.
const (
	maxText     = 4096
	maxMarkup   = 32768 // bytes
	maxEntities = 100
)

// Format implements [channels.Adapter]. The markup is Telegram's HTML.
func (*Adapter) Format(markdown string) []channels.Part {
	dialect := channels.Dialect{
		Limit: maxText,
		Measure: func(markup, visible string) int {
			return max(channels.Units(visible), len(markup)*maxText/maxMarkup+1, strings.Count(markup, "</")*maxText/maxEntities)
		},
		Text:   inertText,
		Code:   code,
		Block:  block,
		Bold:   channels.Wrap("<b>", "</b>"),
		Italic: channels.Wrap("<i>", "</i>"),
		Strike: channels.Wrap("<s>", "</s>"),
		Quote:  channels.Wrap("<blockquote>", "</blockquote>"),
		Link:   link,
	}
	return dialect.Format(markdown)
}

func code(text string) string { return "<code>" + html.EscapeString(text) + "</code>" }

func block(text, language string) string {
	if language == "" {
		return "<pre>" + html.EscapeString(text) + "</pre>"
	}
	return `<pre><code class="language-` + language + `">` + html.EscapeString(text) + "</code></pre>"
}

func link(markup, url string) string {
	if markup == "" {
		markup = inertText(url)
	}
	return `<a href="` + html.EscapeString(url) + `">` + markup + "</a>"
}

// inertText escapes text and sets its mentions as code, which pings nobody.
// That includes an @ with no name, as one could follow in another style or
// after characters that Telegram removes.
func inertText(text string) string {
	var b strings.Builder
	done := 0
	for start, end := range mentions(text) {
		if !strings.HasPrefix(text[start:], "@ ") {
			b.WriteString(html.EscapeString(text[done:start]))
			b.WriteString(code(text[start:end]))
			done = end
		}
	}
	return b.String() + html.EscapeString(text[done:])
}

// mentions yields the bounds of each @ that starts a word, with the name after it.
func mentions(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := range len(text) {
			if text[i] == '@' && (i == 0 || !inName(text[i-1])) && !yield(i, i+1+nameLength(text[i+1:])) {
				return
			}
		}
	}
}

// nameLength returns the length of the user or command name that text starts with.
func nameLength(text string) int {
	n := 0
	for n < len(text) && inName(text[n]) {
		n++
	}
	return n
}

func inName(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
