package channels

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/util"
)

// Code returns a Markdown block that shows text as it is. It must stand on
// lines of its own.
func Code(text string) string {
	fence := backticks(text, 3)
	return fence + "\n" + text + "\n" + fence
}

// Span returns inline Markdown that shows text as it is, in a fixed-width font.
func Span(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line == "" {
			continue
		}
		first, last := line[0], line[len(line)-1]
		// Markdown takes one space off both ends of a span that is not blank.
		if first == '`' || last == '`' || first == ' ' && last == ' ' && !util.IsBlank([]byte(line)) {
			line = " " + line + " "
		}
		fence := backticks(line, 1)
		lines[i] = fence + line + fence
	}
	return strings.Join(lines, "&#10;") // a real newline could end the paragraph
}

// backticks returns at least atLeast backticks, and more than text has in a row.
func backticks(text string, atLeast int) string {
	row := 0
	for i := range len(text) {
		if row++; text[i] != '`' {
			row = 0
		}
		atLeast = max(atLeast, row+1)
	}
	return strings.Repeat("`", atLeast)
}

// Escape returns inline Markdown that shows text as it is. Mask secrets first:
// they may be spelt differently afterwards.
func Escape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	afterDigits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	for i, r := range text {
		atEdge := i == 0 || i+utf8.RuneLen(r) == len(text)
		switch {
		case r == '\n', r == '\r', atEdge && unicode.IsSpace(r):
			fmt.Fprintf(&b, "&#%d;", r)
			continue
		case r == '_' && !atEdge && util.IsAlphaNumeric(text[i-1]) && util.IsAlphaNumeric(text[i+1]):
		case strings.ContainsRune(inlineMarks, r),
			i == 0 && strings.ContainsRune(blockMarks, r),
			i == afterDigits && (r == '.' || r == ')'):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// The characters that mean something anywhere, and at the start of a line.
const (
	inlineMarks = "\\`*_[]<&~|"
	blockMarks  = "#>-+="
)
