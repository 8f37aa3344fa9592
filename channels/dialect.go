package channels

import (
	"cmp"
	"math"
	"strings"
	"unicode"
)

// Dialect is a platform's way of writing styled text. Every function is
// optional: without it, that style is left out.
type Dialect struct {
	// Limit is the size of one message, as Measure counts it.
	Limit int
	// Measure sizes a message from its markup and the text that a reader
	// sees. The default is the [Units] of the markup.
	Measure func(markup, visible string) int

	// These are given text, and return markup that shows it and pings nobody.
	// A language holds only letters, digits and "+#-".
	Text  func(text string) string
	Code  func(text string) string
	Block func(text, language string) string

	// These are given markup: one line, with no space at either end.
	Bold, Italic, Strike func(markup string) string
	// Link is given an http, https or mailto address that holds no space and
	// none of <>|"`\. The markup is empty for an address that is its own label.
	// Without Link, the address follows its label in brackets.
	Link func(markup, url string) string
	// Quote is given whole lines. The default starts each with "> ".
	Quote func(markup string) string
	// Table is given the markup of each cell, by row. The first row holds headings, unless an earlier message has them.
	Table func(rows [][]string, headed bool) string
	// Finish is given a whole message, for what no one stretch of it can decide.
	Finish func(markup string) string
}

// PlainText returns the dialect that has no markup. A limit of zero means none.
func PlainText(limit int) *Dialect {
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return &Dialect{Limit: limit}
}

// Wrap returns a style that puts markup between before and after.
func Wrap(before, after string) func(string) string {
	return func(markup string) string { return before + markup + after }
}

// Format turns Markdown into messages that each fit. It returns none for
// Markdown that shows nothing. A part's Plain is empty if it equals its Markup.
func (d *Dialect) Format(markdown string) []Part {
	return d.split(d.settleLinks(parseWith(markdown, d.Table != nil)))
}

// render returns runs as one message, and its size.
func (d *Dialect) render(runs []run) (Part, int) {
	part := Part{Markup: d.quotes(runs), Plain: plainText(runs)}
	if d.Finish != nil {
		part.Markup = d.Finish(part.Markup)
	}
	size := Units(part.Markup)
	if d.Measure != nil {
		size = d.Measure(part.Markup, visibleText(runs))
	}
	size = max(size, Units(part.Plain))
	if part.Plain == part.Markup {
		part.Plain = ""
	}
	return part, size
}

// span returns how many runs at the start have the same key as the first.
func span[K comparable](runs []run, key func(run) K) int {
	n := 1
	for n < len(runs) && key(runs[n]) == key(runs[0]) {
		n++
	}
	return n
}

// join renders each stretch of runs that agree on key.
func join[K comparable](runs []run, key func(run) K, render func([]run) string) string {
	var b strings.Builder
	for len(runs) > 0 {
		n := span(runs, key)
		b.WriteString(render(runs[:n]))
		runs = runs[n:]
	}
	return b.String()
}

func (d *Dialect) quotes(runs []run) string {
	return join(runs, func(r run) bool { return r.quote }, func(group []run) string {
		markup := d.tables(group)
		switch {
		case !group[0].quote:
			return markup
		case d.Quote != nil:
			return d.Quote(markup)
		}
		return "> " + strings.ReplaceAll(markup, "\n", "\n> ")
	})
}

// emphasis nests bold, italic and strike, in that order, from level on.
func (d *Dialect) emphasis(runs []run, level int) string {
	marks := [...]func(string) string{d.Bold, d.Italic, d.Strike}
	if level == len(marks) {
		return join(runs, func(r run) string { return r.url }, d.link)
	}
	marked := func(r run) bool { return [...]bool{r.bold, r.italic, r.strike}[level] }
	return join(runs, marked, func(group []run) string {
		markup := d.emphasis(group, level+1)
		if !marked(group[0]) || marks[level] == nil {
			return markup
		}
		return markLines(markup, marks[level])
	})
}

// markLines marks each line apart and leaves its outer space outside, since
// Markdown's relatives ignore a mark that spans lines or touches a space.
func markLines(markup string, mark func(string) string) string {
	var b strings.Builder
	for line := range strings.Lines(markup) {
		rest := strings.TrimLeftFunc(line, unicode.IsSpace)
		words := strings.TrimRightFunc(rest, unicode.IsSpace)
		b.WriteString(line[:len(line)-len(rest)])
		if words != "" {
			b.WriteString(mark(words))
		}
		b.WriteString(rest[len(words):])
	}
	return b.String()
}

func (d *Dialect) link(runs []run) string {
	url := runs[0].url
	if url != "" && url == visibleText(runs) {
		return d.Link("", url)
	}
	var b strings.Builder
	for _, r := range runs {
		b.WriteString(d.leaf(r))
	}
	if url == "" {
		return b.String()
	}
	return markLines(b.String(), func(label string) string { return d.Link(label, url) })
}

func (d *Dialect) leaf(r run) string {
	blank := strings.TrimSpace(r.text) == ""
	switch {
	case r.block && d.Block != nil && !blank:
		return d.Block(strings.TrimSuffix(r.text, "\n"), r.language)
	case r.code && d.Code != nil && !blank:
		return d.Code(r.text)
	case d.Text != nil:
		return d.Text(r.text)
	}
	return r.text
}

func visibleText(runs []run) string {
	var b strings.Builder
	for _, r := range runs {
		b.WriteString(r.text)
	}
	return b.String()
}

// plainText is the visible text with each link's address after its label.
func plainText(runs []run) string {
	return join(runs, func(r run) string { return r.url }, func(group []run) string {
		return visibleText(group) + addressNote(group)
	})
}

// Text returns the part without its markup.
func (p Part) Text() string { return cmp.Or(p.Plain, p.Markup) }
