package channels

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// literalParser keeps the marks that belong to a name, a pattern or a sum, which CommonMark would read as emphasis or as
// escapes: pkg/__init__.py, /var/*/log/*, 2*3*4, C:\Users\ada\.ssh. To lose emphasis is better than to alter a name.
type literalParser struct{}

func (literalParser) Trigger() []byte { return []byte{'_', '*', ':'} }

func (literalParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	n := literalStart(block.PrecendingCharacter(), line)
	if n == 0 {
		return nil
	}
	block.Advance(n)
	return ast.NewString(line[:n])
}

// literalStart returns how many bytes at the start of line are part of a name.
func literalStart(before rune, line []byte) int {
	inWord := before < 0x80 && util.IsAlphaNumeric(byte(before))
	if line[0] == ':' {
		if !inWord || !bytes.HasPrefix(line, []byte(`:\`)) || !startsWord(line[2:]) {
			return 0
		}
		if end := bytes.IndexAny(line, " \t\r\n`[]<*"); end >= 0 {
			return end
		}
		return len(line)
	}
	if before == rune(line[0]) {
		return 0
	}
	rest := bytes.TrimLeft(line, string(line[:1]))
	marks := len(line) - len(rest)
	extension, slash := startsExtension(rest), bytes.HasPrefix(rest, []byte("/"))
	var literal bool
	switch {
	case line[0] == '_':
		if !inWord {
			if n := underscoredName(line); n > 0 {
				return n
			}
		}
		literal = extension || slash || (before == '/' || before == '.') && startsWord(rest)
	case marks == 1:
		literal = extension || before == '/' && slash || (inWord || before == '/') && startsWord(rest)
	case marks == 2:
		literal = before == '/' && slash || inWord && len(rest) > 0 && util.IsNumeric(rest[0])
	}
	if !literal {
		return 0
	}
	return marks
}

func startsWord(b []byte) bool { return len(b) > 0 && util.IsAlphaNumeric(b[0]) }

func startsExtension(b []byte) bool { return bytes.HasPrefix(b, []byte(".")) && startsWord(b[1:]) }

// underscoredName returns the length of the first word of line if it is like __init__, _site_/ or _config_.yml, or zero.
func underscoredName(line []byte) int {
	n := 0
	for n < len(line) && (line[n] == '_' || util.IsAlphaNumeric(line[n])) {
		n++
	}
	word, rest := line[:n], line[n:]
	dunder := n > 4 && bytes.HasPrefix(word, []byte("__")) && bytes.HasSuffix(word, []byte("__"))
	if dunder || word[n-1] == '_' && (startsExtension(rest) || bytes.HasPrefix(rest, []byte("/"))) {
		return n
	}
	return 0
}
