package terminal

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"gateway/channels"
)

// screen writes text that cannot move the cursor, set the title or reorder what is shown.
type screen struct {
	to      io.Writer
	partial string // the start of a character that the next write completes
	afterCR bool
	midLine bool
	err     error
}

func (s *screen) write(text string) {
	text, s.partial = s.partial+text, ""
	var b strings.Builder
	for text != "" {
		if !utf8.FullRuneInString(text) {
			s.partial = text
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' && s.afterCR:
		case r == '\r': // it could overwrite the line
			b.WriteByte('\n')
		case r == utf8.RuneError && size == 1, steers(r):
			b.WriteString(channels.Visible(text[:size]))
		default:
			b.WriteString(text[:size])
		}
		s.afterCR, text = r == '\r', text[size:]
	}
	s.emit(b.String())
}

// steers is narrower than what a card escapes, so that emoji and joined scripts stay whole.
func steers(r rune) bool {
	return unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

func (s *screen) emit(text string) {
	if text == "" {
		return
	}
	s.midLine = !strings.HasSuffix(text, "\n")
	if _, err := io.WriteString(s.to, text); s.err == nil {
		s.err = err
	}
}

func (s *screen) endLine() {
	s.emit(channels.Visible(s.partial))
	if s.partial, s.afterCR = "", false; s.midLine {
		s.emit("\n")
	}
}
