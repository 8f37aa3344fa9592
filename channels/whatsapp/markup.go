package whatsapp

import (
	"strings"
	"unicode"

	"gateway/channels"
)

const (
	maxText = 4096
	marks   = "*_~`"
	// WhatsApp has no escapes. An invisible joiner before a mark keeps it from opening a style.
	joiner = "\u2060"
)

// Format implements [channels.Adapter].
func (*Adapter) Format(markdown string) []channels.Part {
	dialect := channels.Dialect{
		Limit:  maxText,
		Text:   inertText,
		Code:   code,
		Block:  func(text, _ string) string { return monospace(text) },
		Bold:   channels.Wrap("*", "*"),
		Italic: channels.Wrap("_", "_"),
		Strike: channels.Wrap("~", "~"),
		Link:   link,
	}
	return dialect.Format(markdown)
}

// inertText disarms only the marks that could pair up, as a joiner travels with copied text.
func inertText(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		var last [len(marks)]int
		for i := range marks {
			last[i] = strings.LastIndexByte(line, marks[i])
		}
		inWord := false
		for i, r := range line {
			if mark := strings.IndexRune(marks, r); mark >= 0 && i < last[mark] && !inWord && line[i+1] != ' ' {
				b.WriteString(joiner)
			}
			b.WriteRune(r)
			inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		}
	}
	return breakFences(b.String())
}

func breakFences(text string) string { return strings.ReplaceAll(text, "``", "`"+joiner+"`") }

func code(text string) string {
	if strings.Contains(text, "`") || text != strings.TrimSpace(text) {
		return monospace(text)
	}
	return "`" + text + "`"
}

func monospace(text string) string {
	if strings.HasPrefix(text, "`") {
		text = joiner + text
	}
	if strings.HasSuffix(text, "`") {
		text += joiner
	}
	return "```" + breakFences(text) + "```"
}

// link leaves the address untouched, for WhatsApp to find.
func link(markup, url string) string {
	if markup == "" {
		return url
	}
	return markup + " (" + url + ")"
}
