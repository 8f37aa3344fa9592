package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Patterns returns the words of a script in order, each as a pattern for [path.Match] in which
// what was quoted stands for itself. A script that does not parse has none.
func Patterns(script string) (patterns []string) {
	if len(script) > maxScript {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if w, ok := node.(*syntax.Word); ok {
			patterns = append(patterns, readWord(w).pattern())
		}
		return true
	})
	return patterns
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
