package channels

import (
	"bytes"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdownParser reads CommonMark less HTML and link definitions, which would
// hide text. Goldmark's extension package is left out for the regular
// expressions that it compiles at start-up.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(),
			depthLimited{parser.NewListParser()}, parser.NewListItemParser(), parser.NewCodeBlockParser(),
			parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(),
			depthLimited{parser.NewBlockquoteParser()}, parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder(
			markLimited{parser.NewCodeSpanParser()}, markLimited{parser.NewLinkParser()}, parser.NewAutoLinkParser(),
			literalParser{}, markLimited{parser.NewEmphasisParser()}, markLimited{strikeParser{}}, addressParser{},
		)...),
	)
})

func inOrder(parsers ...any) []util.PrioritizedValue {
	values := make([]util.PrioritizedValue, len(parsers))
	for i, p := range parsers {
		values[i] = util.Prioritized(p, i)
	}
	return values
}

// strikeParser reads ~~this~~. One tilde is a home folder or "about".
type strikeParser struct{}

func (strikeParser) Trigger() []byte                           { return []byte{'~'} }
func (strikeParser) IsDelimiter(b byte) bool                   { return b == '~' }
func (strikeParser) CanOpenCloser(a, b *parser.Delimiter) bool { return a.Char == b.Char }
func (strikeParser) OnMatch(int) ast.Node                      { return east.NewStrikethrough() }

func (p strikeParser) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	if before == '~' {
		return nil
	}
	line, segment := block.PeekLine()
	d := parser.ScanDelimiter(line, before, 2, p)
	if d == nil || d.OriginalLength != 2 {
		return nil
	}
	d.Segment = segment.WithStop(segment.Start + 2)
	block.Advance(2)
	pc.PushDelimiter(d)
	return d
}

// addressParser steps over a bare web address, so that the underscores in
// https://example.com/__init__.py are not read as emphasis.
type addressParser struct{}

func (addressParser) Trigger() []byte { return []byte{':'} }

func (addressParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	if !bytes.HasPrefix(line, []byte("://")) {
		return nil
	}
	if end := bytes.IndexAny(line, " \t\r\n\\`[]<*"); end >= 0 {
		line = line[:end]
	}
	line = bytes.TrimRight(line, `_~.,:!?)'"`)
	block.Advance(len(line))
	return ast.NewTextSegment(segment.WithStop(segment.Start + len(line)))
}

// unescape resolves backslashes and character references. It takes one pass,
// so that what one yields is never read as the other.
func unescape(source []byte) string {
	var b strings.Builder
	b.Grow(len(source))
	for i := 0; i < len(source); i++ {
		switch rest := source[i:]; {
		case rest[0] == '\\' && len(rest) > 1 && util.IsPunct(rest[1]):
			i++
		case rest[0] == '&':
			if value, size := reference(rest); size > 0 {
				b.Write(value)
				i += size - 1
				continue
			}
		}
		b.WriteByte(source[i])
	}
	return b.String()
}

// reference reads the &name; or &#number; that source starts with, if any.
func reference(source []byte) (value []byte, size int) {
	const longest = len("&CounterClockwiseContourIntegral;")
	end := bytes.IndexByte(source[:min(len(source), longest)], ';')
	if end < 2 || bytes.ContainsAny(source[1:end], `&\`) {
		return nil, 0
	}
	if source[1] == '#' {
		return util.ResolveNumericReferences(source[:end+1]), end + 1
	}
	if entity, ok := util.LookUpHTML5EntityByName(string(source[1:end])); ok {
		return entity.Characters, end + 1
	}
	return nil, 0
}
