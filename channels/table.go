package channels

import (
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
)

// maxColumn is the width past which a cell no longer widens its column.
const maxColumn = 40

// tableRows returns the cells of a paragraph that is a table, or nil. No chat
// platform draws tables, so they are shown in a fixed-width font.
func tableRows(paragraph ast.Node, source []byte) [][]string {
	lines := paragraph.Lines()
	if lines.Len() < 2 {
		return nil
	}
	line := func(i int) string {
		segment := lines.At(i)
		return strings.TrimSpace(string(segment.Value(source)))
	}
	if rule := line(1); !strings.Contains(rule, "|") || !strings.Contains(rule, "-") || strings.Trim(rule, "|:- ") != "" {
		return nil
	}
	rows := [][]string{cells(line(0))}
	for i := 2; i < lines.Len(); i++ {
		rows = append(rows, cells(line(i)))
	}
	return rows
}

// cells splits a row at the bars that are not escaped, and drops the markup of each cell.
func cells(row string) []string {
	var out []string
	row = strings.TrimPrefix(row, "|")
	for start, i := 0, 0; start < len(row); i++ {
		if i < len(row) && (row[i] != '|' || i > 0 && row[i-1] == '\\') {
			continue
		}
		cell := strings.ReplaceAll(strings.TrimSpace(row[start:i]), `\|`, "|")
		// The prefix keeps a cell such as "-" or "# of hosts" from being read as a block.
		const prefix = "x "
		out = append(out, strings.TrimSpace(plainText(parse(prefix + cell))[1:]))
		start = i + 1
	}
	return out
}

func alignTable(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), maxColumn))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	lines := make([]string, 0, len(rows)+1)
	for _, row := range append([][]string{rows[0], rule}, rows[1:]...) {
		for i, cell := range row {
			row[i] += strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(cell)))
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	return strings.Join(lines, "\n")
}
