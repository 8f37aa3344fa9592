package shell

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	maxExpanded = 256 << 10 // bytes in all of a script's words, once their braces are expanded
	maxBraces   = 16        // in one word, since each makes every expansion slower
)

// Patterns returns the words of a script in order, with braces expanded, each as a pattern for [path.Match] in which
// what was quoted stands for itself. If the script does not parse, or has too many words, all is false.
func Patterns(script string) (patterns []string, all bool) {
	if len(script) > maxScript {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	size, hereDocuments := 0, map[*syntax.Word]bool{}
	for node := range syntax.Preorder(file) {
		if r, ok := node.(*syntax.Redirect); ok {
			hereDocuments[r.Hdoc] = true
		}
		w, ok := node.(*syntax.Word)
		if !ok || hereDocuments[w] {
			continue
		}
		if bytes.Count(readWord(w).bare, []byte("{")) > maxBraces {
			return patterns, false
		}
		split := *w // the walk cannot enter a word whose braces are split
		syntax.SplitBraces(&split)
		for each, err := range expand.BracesSeq(nil, &split) {
			if err != nil || size > maxExpanded {
				return patterns, false
			}
			pattern := readWord(each).pattern()
			patterns, size = append(patterns, pattern), size+len(pattern)+1
		}
	}
	return patterns, true
}

func (w *word) pattern() string {
	var b strings.Builder
	for i, c := range w.text {
		if quoted := w.bare[i] == 0; quoted && strings.IndexByte(`\*?[`, c) >= 0 {
			b.WriteByte('\\')
		} else if c == '!' && i > 0 && w.bare[i-1] == '[' {
			c = '^'
		}
		b.WriteByte(c)
	}
	return b.String()
}
