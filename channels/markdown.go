package channels

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// style is how a stretch of text looks.
type style struct {
	quote, bold, italic, strike bool
	code, block                 bool
	language                    string // of a block
	url                         string
	cell                        place // zero outside a table that is drawn as one
}

// run is a stretch of visible text in one style. A document is a flat list of
// them, so it can be cut anywhere and each side still rendered whole.
type run struct {
	text string
	style
}

// parse turns Markdown into runs.
func parse(markdown string) []run { return parseWith(markdown, false) }

// parseWith keeps the cells of tables apart if it is asked to, and else lays them out as text.
func parseWith(markdown string, keepCells bool) []run {
	markdown = strings.ToValidUTF8(markdown, "\ufffd")
	if isProse(markdown) {
		return []run{{text: markdown}}
	}
	w := walker{source: []byte(markdown), keepCells: keepCells}
	w.blocks(markdownParser().Parse(text.NewReader(w.source)), style{}, "\n\n")
	w.flush()
	return w.runs
}

// isProse reports whether s is one line that Markdown would leave as it is.
func isProse(s string) bool {
	return s != "" && s == strings.TrimSpace(s) && !strings.ContainsAny(s[:1], blockMarks+"0123456789") &&
		!strings.ContainsAny(s, inlineMarks+"\n") && !strings.Contains(s, "://")
}

// walker flattens a syntax tree.
type walker struct {
	source    []byte
	depth     int // of lists
	keepCells bool

	runs    []run
	current style
	pending []byte // text in the current style
}

func (w *walker) write(s string, st style) {
	if s == "" {
		return
	}
	if st != w.current {
		w.flush()
		w.current = st
	}
	w.pending = append(w.pending, s...)
}

func (w *walker) flush() {
	if len(w.pending) > 0 {
		w.runs = append(w.runs, run{string(w.pending), w.current})
		w.pending = w.pending[:0]
	}
}

func (w *walker) blocks(parent ast.Node, st style, gap string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			w.write(gap, st)
		}
		w.block(n, st)
	}
}

func (w *walker) block(node ast.Node, st style) {
	switch n := node.(type) {
	case *ast.Heading:
		st.bold = true
		w.inlines(n, st)
	case *ast.Blockquote:
		st.quote = true
		w.blocks(n, st, "\n\n")
	case *ast.List:
		w.list(n, st)
	case *ast.ThematicBreak:
		w.write("———", st)
	case *ast.FencedCodeBlock:
		st.language = languageName(n.Language(w.source))
		w.codeBlock(n, st)
	case *ast.CodeBlock:
		w.codeBlock(n, st)
	default:
		if t, ok := readTable(n, w.source); ok {
			w.table(t, st)
			return
		}
		w.inlines(n, st)
	}
}

func (w *walker) codeBlock(n ast.Node, st style) {
	st.block = true
	w.write(strings.TrimSuffix(string(n.Lines().Value(w.source)), "\n"), st)
}

// languageName returns name if every dialect can write it without escaping.
func languageName(name []byte) string {
	if len(name) > 20 || len(bytes.Trim(bytes.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789+#-")) > 0 {
		return ""
	}
	return string(name)
}

func (w *walker) list(list *ast.List, st style) {
	indent := strings.Repeat("   ", w.depth)
	w.depth++
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if item != list.FirstChild() {
			w.write("\n", st)
		}
		marker := "• "
		if list.IsOrdered() {
			marker = strconv.Itoa(number) + string(list.Marker) + " "
			number++
		}
		w.write(indent+marker, st)
		w.blocks(item, st, "\n")
	}
	w.depth--
}

func (w *walker) inlines(parent ast.Node, st style) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		w.inline(n, st)
	}
}

func (w *walker) inline(node ast.Node, st style) {
	switch n := node.(type) {
	case *ast.Text:
		if st.code {
			w.write(strings.ReplaceAll(string(n.Value(w.source)), "\n", " "), st)
			return
		}
		w.write(unescape(n.Value(w.source)), st)
		if n.SoftLineBreak() || n.HardLineBreak() {
			w.write("\n", st) // in chat, a new line is meant as one
		}
		return
	case *ast.String:
		w.write(string(n.Value), st)
	case *ast.AutoLink:
		w.write(string(n.Label(w.source)), st)
	case *ast.CodeSpan:
		st.code = true
	case *ast.Emphasis:
		st.italic = st.italic || n.Level == 1
		st.bold = st.bold || n.Level == 2
	case *east.Strikethrough:
		st.strike = true
	case *ast.Link:
		st = w.link(n, n.Destination, st)
	case *ast.Image:
		st = w.link(n, n.Destination, st)
	}
	w.inlines(node, st)
}

// link returns the style of a link's label, and stands in for a missing one.
func (w *walker) link(n ast.Node, destination []byte, st style) style {
	st.url = unescape(destination)
	if !n.HasChildren() {
		w.write(st.url, st)
	}
	return st
}
