package whatsappsim

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// visible returns what is left of markup once the app has drawn it. The rules
// are not published; here a mark opens after a space or punctuation, and closes
// on the same line.
func visible(markup string) string {
	var b strings.Builder
	for i := 0; i < len(markup); {
		rest := markup[i:]
		shown, size := styled(rest, markup[:i])
		if size == 0 {
			shown, size = rest[:1], 1
		}
		b.WriteString(shown)
		i += size
	}
	return b.String()
}

// styled reads the address or the styled stretch that text starts with, if any.
func styled(text, before string) (shown string, size int) {
	if strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://") {
		address := text[:strings.IndexAny(text+" ", " \n")]
		return address, len(address)
	}
	if rest, ok := strings.CutPrefix(text, "```"); ok {
		if inner, _, closed := strings.Cut(rest, "```"); closed {
			return inner, len(inner) + 6
		}
	}
	mark := text[:1]
	previous, _ := utf8.DecodeLastRuneInString(before)
	if !strings.ContainsAny(mark, "*_~`") || before != "" && !unicode.IsSpace(previous) && !unicode.IsPunct(previous) {
		return "", 0
	}
	inner, _, closed := strings.Cut(text[1:], mark)
	switch {
	case !closed || inner == "" || inner != strings.TrimSpace(inner) || strings.Contains(inner, "\n"):
		return "", 0
	case mark == "`":
		return inner, len(inner) + 2
	}
	return visible(inner), len(inner) + 2
}
