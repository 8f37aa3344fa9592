package channels

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Goldmark's time grows with the square of the nesting, and of the unmatched
// marks in a paragraph. Past these bounds, marks stay text.
const (
	maxNesting = 16 // a list counts twice
	maxMarks   = 2000
)

// depthLimited opens no block below maxNesting.
type depthLimited struct{ parser.BlockParser }

func (p depthLimited) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// markLimited reads no mark once its paragraph has had maxMarks. Backticks that
// find their match cost nothing more, and do not count.
type markLimited struct{ parser.InlineParser }

func (p markLimited) Parse(paragraph ast.Node, block text.Reader, pc parser.Context) ast.Node {
	const attribute = "marks"
	stored, _ := paragraph.AttributeString(attribute)
	marks, _ := stored.(int)
	if marks == maxMarks {
		return nil
	}
	node := p.InlineParser.Parse(paragraph, block, pc)
	if _, matched := node.(*ast.CodeSpan); !matched {
		paragraph.SetAttributeString(attribute, marks+1)
	}
	return node
}

// CloseBlock lets the link parser turn unmatched brackets back into text.
func (p markLimited) CloseBlock(paragraph ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(paragraph, block, pc)
	}
}
