package channels

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Units returns the length of text in UTF-16 code units, the strictest of the
// ways in which platforms count characters.
func Units(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// head returns the longest prefix of text that has at most units units.
func head(text string, units int) string {
	if len(text) <= units {
		return text
	}
	for i, r := range text {
		if units -= utf16.RuneLen(r); units < 0 {
			return text[:i]
		}
	}
	return text
}

// Cut shortens text to at most units units, of which the last is then an ellipsis.
func Cut(text string, units int) string {
	switch {
	case len(head(text, units)) == len(text):
		return text
	case units < 1:
		return ""
	}
	return head(text, units-1) + "…"
}

// Visible writes as escapes whatever a reader could not see or a platform would
// alter: control, direction and zero-width characters, unusual spaces and
// invalid UTF-8. Newlines and tabs stay.
func Visible(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return (r < ' ' || r > '~') && invisible(r) }) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\r':
			b.WriteString(`\r`)
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && invisible(r):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case !invisible(r):
			b.WriteString(text[:size])
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
		text = text[size:]
	}
	return b.String()
}

func invisible(r rune) bool {
	switch r {
	case '\n', '\t':
		return false
	case '\u2800', '\ufffc', '\U0001d159': // symbols that are drawn as a blank
		return true
	case '\u030a', '\u0333', '\u033f': // marks that Telegram removes
		return true
	}
	return !unicode.IsPrint(r) ||
		r >= utf8.RuneSelf && unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// OneLine joins the words of text by single spaces, and cuts it to units. What could not be seen is made [Visible].
func OneLine(text string, units int) string {
	return Cut(Visible(strings.Join(strings.Fields(text), " ")), units)
}
