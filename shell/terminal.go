package shell

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	// wrapAt is the length in bytes past which a line can no longer be redrawn. It bounds the cost of each step.
	wrapAt = 4096
	// widestGap is the most spaces that one move of the cursor adds to a line.
	widestGap = 200

	esc = 0x1b
)

// terminal turns output into the text that a terminal would show. It follows the cursor within a line, and drops
// every other escape sequence, so what a program draws over an earlier line comes after that line instead.
type terminal struct {
	emit func(text []byte) // gets the text that can no longer change

	line   []byte
	cursor int // an offset in line

	state  escapeState
	number int // the parameter of the control sequence being read
}

type escapeState int

const (
	inText     escapeState = iota
	inEscape               // after ESC
	inCharset              // after ESC and an intermediate byte, as in ESC ( B
	inSequence             // after ESC [
	inString               // a window title, a link's address or an image
)

func isControl(b byte) bool { return b < ' ' && b != '\n' && b != '\t' && b != 0 || b == 0x7f }

func (t *terminal) write(p []byte) {
	for len(p) > 0 {
		if t.state != inText && t.escape(p[0]) {
			p = p[1:]
			continue
		}
		n := slices.IndexFunc(p, isControl)
		if n < 0 {
			t.print(p)
			return
		}
		t.print(p[:n])
		t.control(p[n])
		p = p[n+1:]
	}
}

// print takes text that has no control character but newlines and tabs.
func (t *terminal) print(text []byte) {
	if first := bytes.IndexByte(text, '\n'); first >= 0 {
		last := bytes.LastIndexByte(text, '\n')
		t.overwrite(text[:first])
		t.flush()
		t.emit(text[first : last+1])
		text = text[last+1:]
	}
	t.overwrite(text)
}

func (t *terminal) overwrite(text []byte) {
	end := t.cursor
	if end < len(t.line) {
		end, _ = t.advance(end, characters(text))
	}
	t.line = slices.Replace(t.line, t.cursor, end, text...)
	t.cursor += len(text)
	if len(t.line) > wrapAt {
		t.flush()
	}
}

func (t *terminal) flush() {
	t.emit(t.line)
	t.line, t.cursor = t.line[:0], 0
}

func (t *terminal) control(b byte) {
	switch b {
	case esc:
		t.state = inEscape
	case '\r':
		t.cursor = 0
	case '\b':
		t.left(1)
	case '\v', '\f':
		t.print([]byte{'\n'})
	}
}

// escape reads the next byte of an escape sequence. It reports false for one that breaks the sequence off, so that a
// stray ESC hides no more than the rest of its line.
func (t *terminal) escape(b byte) bool {
	state := t.state
	t.state = inText
	switch {
	case state == inString && b != '\n' && b != '\a' && b != esc:
		t.state = inString
	case b < ' ' || b > '~':
		return false
	case state == inSequence && b >= '@':
		t.sequence(b)
	case state == inSequence:
		t.state = inSequence
		if '0' <= b && b <= '9' {
			t.number = min(t.number*10+int(b-'0'), wrapAt)
		}
	case b < '0':
		t.state = inCharset
	case state == inEscape && b == '[':
		t.state, t.number = inSequence, 0
	case state == inEscape && bytes.IndexByte([]byte("]PX^_"), b) >= 0:
		t.state = inString
	}
	return true
}

// sequence carries out the control sequence that ends with final. ECMA-48 defines them.
func (t *terminal) sequence(final byte) {
	n := max(t.number, 1)
	switch final {
	case 'C':
		t.right(n)
	case 'D':
		t.left(n)
	case 'G':
		t.cursor = 0
		t.right(n - 1)
	case 'K':
		t.erase()
	case 'A', 'B', 'E', 'F', 'H', 'd', 'f': // to another line
		if len(t.line) > 0 {
			t.print([]byte{'\n'})
		}
	}
}

// erase removes the line after the cursor (0), before it (1), or both (2).
func (t *terminal) erase() {
	if t.number != 1 {
		t.line = t.line[:t.cursor]
	}
	if t.number != 0 {
		t.line, t.cursor = slices.Delete(t.line, 0, t.cursor), 0
	}
}

func (t *terminal) left(n int) {
	for ; n > 0 && t.cursor > 0; n-- {
		_, size := utf8.DecodeLastRune(t.line[:t.cursor])
		t.cursor -= size
	}
}

func (t *terminal) right(n int) {
	t.cursor, n = t.advance(t.cursor, n)
	t.overwrite(bytes.Repeat([]byte{' '}, min(n, widestGap)))
}

// advance returns the offset n characters after from, and how many of them the line is short.
func (t *terminal) advance(from, n int) (offset, short int) {
	for ; n > 0 && from < len(t.line); n-- {
		_, size := utf8.DecodeRune(t.line[from:])
		from += size
	}
	return from, n
}

// characters counts the characters that start in b, which may begin or end in the middle of one.
func characters(b []byte) (n int) {
	for _, c := range b {
		if utf8.RuneStart(c) {
			n++
		}
	}
	return n
}
