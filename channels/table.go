package channels

import (
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/text/width"
)

const (
	// maxGrid is the width past which a grid's lines wrap in a chat window, and its columns are lost.
	maxGrid = 60
	// maxLabel bounds a heading that is repeated for each row.
	maxLabel = 60
	gutter   = "  "
)

// A table's first row holds its headings. Where a dialect cannot draw one, a narrow table is a grid in a
// fixed-width font, and any other row by row.
type table struct {
	before, after []run // the other lines of its paragraph
	rows          [][]cell
}

type cell []run

// readTable reports whether a paragraph has a table, and returns it.
func readTable(paragraph ast.Node, source []byte) (t table, ok bool) {
	lines := make([]string, paragraph.Lines().Len())
	for i := range lines {
		segment := paragraph.Lines().At(i)
		lines[i] = strings.TrimSpace(string(segment.Value(source)))
	}
	rule := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, "|") && strings.Contains(line, "-") && strings.Trim(line, "|:- ") == ""
	})
	if rule < 1 {
		return t, false
	}
	end := len(lines)
	for end > rule+1 && !strings.Contains(lines[end-1], "|") {
		end--
	}
	t.before, t.after = parse(strings.Join(lines[:rule-1], "\n")), parse(strings.Join(lines[end:], "\n"))
	for _, line := range slices.Concat(lines[rule-1:rule], lines[rule+1:end]) {
		t.rows = append(t.rows, cells(line))
	}
	return t, true
}

var cellEscapes = strings.NewReplacer(`\|`, "|", "<br>", "&#10;", "<br/>", "&#10;", "<br />", "&#10;")

// cells splits a row at the bars that are not escaped.
func cells(row string) []cell {
	var out []cell
	row = strings.TrimPrefix(row, "|")
	for start, i := 0, 0; start < len(row); i++ {
		if i < len(row) && (row[i] != '|' || i > 0 && row[i-1] == '\\') {
			continue
		}
		// The prefix keeps a cell such as "-" or "# of hosts" from being read as a block.
		runs := parse("x " + cellEscapes.Replace(strings.TrimSpace(row[start:i])))
		runs[0].text = strings.TrimPrefix(runs[0].text[1:], " ")
		out = append(out, runs)
		start = i + 1
	}
	return out
}

func (w *walker) table(t table, st style) {
	if len(t.before) > 0 {
		w.nest(t.before, st)
		w.write("\n", st)
	}
	if w.keepCells {
		w.cells(t, st)
	} else if widths := t.widths(); widths != nil {
		block := st
		block.block = true
		w.write(t.grid(widths), block)
	} else {
		w.records(t, st)
	}
	if len(t.after) > 0 {
		w.write("\n", st)
		w.nest(t.after, st)
	}
}

// nest writes runs that were parsed apart, inside the style of their surroundings.
func (w *walker) nest(runs []run, outer style) {
	for _, r := range runs {
		r.quote, r.bold, r.cell = r.quote || outer.quote, r.bold || outer.bold, outer.cell
		w.write(r.text, r.style)
	}
}

// place is where a cell is in its table. Both count from 1.
type place struct{ row, column int }

// cells writes each cell with its place. Each ends with a space or a line break, so that an empty one
// is still there, and so that a table that is too long for a message is cut between its rows.
func (w *walker) cells(t table, st style) {
	for y, row := range t.rows {
		for x, c := range row {
			st.cell = place{y + 1, x + 1}
			w.nest(c, st)
			if x < len(row)-1 {
				w.write(" ", st)
			} else {
				w.write("\n", st)
			}
		}
	}
}

// tables renders runs, and hands the cells among them to [Dialect.Table].
func (d *Dialect) tables(runs []run) string {
	return join(runs, func(r run) bool { return r.cell != place{} }, func(group []run) string {
		if group[0].cell == (place{}) {
			return d.emphasis(group, 0)
		}
		var rows [][]string
		first := group[0].cell
		for len(group) > 0 {
			n, at := span(group, func(r run) place { return r.cell }), group[0].cell
			if at == first || at.column == 1 {
				rows = append(rows, make([]string, at.column-1))
			}
			rows[len(rows)-1] = append(rows[len(rows)-1], strings.TrimSpace(d.emphasis(group[:n], 0)))
			group = group[n:]
		}
		return d.Table(rows, first.row == 1)
	})
}

// records writes each row as a paragraph, with a line for each cell and the first in bold.
func (w *walker) records(t table, st style) {
	headings, rows := t.rows[0], t.rows[1:]
	if len(rows) == 0 {
		headings, rows = nil, t.rows
	}
	labels := make([]string, len(headings))
	for i, heading := range headings {
		labels[i] = Cut(visibleText(heading), maxLabel)
	}
	gap := ""
	for _, row := range rows {
		for i, c := range row {
			if visibleText(c) == "" {
				continue
			}
			w.write(gap, st)
			line := st
			line.bold = st.bold || i == 0
			if i < len(labels) && labels[i] != "" {
				w.write(labels[i]+": ", line)
			}
			w.nest(c, line)
			gap = "\n"
		}
		if gap != "" {
			gap = "\n\n"
		}
	}
}

// widths returns the width of each column, or nil if a grid would be too wide, or lose a link or a line break.
func (t table) widths() []int {
	var widths []int
	for _, row := range t.rows {
		for i, c := range row {
			if slices.ContainsFunc(c, func(r run) bool { return r.url != "" || strings.Contains(r.text, "\n") }) {
				return nil
			}
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(visibleText(c)))
		}
	}
	total := -len(gutter)
	for _, w := range widths {
		total += w + len(gutter)
	}
	if total > maxGrid {
		return nil
	}
	return widths
}

func (t table) grid(widths []int) string {
	rule := make([]cell, len(widths))
	for i, w := range widths {
		rule[i] = cell{{text: strings.Repeat("-", w)}}
	}
	var lines []string
	for _, row := range slices.Insert(t.rows, 1, rule) {
		var line strings.Builder
		for i, c := range row {
			text := visibleText(c)
			line.WriteString(text + strings.Repeat(" ", widths[i]-columns(text)) + gutter)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(lines, "\n")
}

// columns returns how wide text is in a fixed-width font.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
