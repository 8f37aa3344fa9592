package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScript bounds the parser's recursion. Commands have a lower limit of their own.
	maxScript = 64 << 10
	// maxScripts bounds the scripts within a line, as in sh -c and eval.
	maxScripts = 64
)

// Line is a parsed command line, ready to be matched against rules.
type Line struct {
	plain [][]string // its simple commands; nil unless they are all that it does
	found [][]string // every command that can be made out, however it is wrapped
}

// Plain reports whether the line only runs commands whose words can be read off it. No allow rule covers any other.
func (l *Line) Plain() bool { return l.plain != nil }

// Parse reads script as bash would. It also fails if a script within it
// (sh -c, eval) does not parse, since no rule could be checked against that.
func Parse(script string) (*Line, error) {
	if len(script) > maxScript {
		return nil, fmt.Errorf("the command is longer than %d KiB", maxScript>>10)
	}
	if strings.ContainsRune(script, 0) {
		return nil, errors.New("the command holds a NUL character")
	}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	line := &Line{}
	search := search{scripts: []string{script}}
	for i := 0; len(search.scripts) > 0; i++ {
		if i > maxScripts {
			return nil, fmt.Errorf("the command holds more than %d other scripts", maxScripts)
		}
		source := search.scripts[0]
		search.scripts = search.scripts[1:]
		file, err := parser.Parse(strings.NewReader(separateComments(source)), "")
		if err != nil {
			return nil, fmt.Errorf("not valid shell: %w", err)
		}
		if i == 0 {
			line.plain = plainCommands(source, file)
		}
		search.walk(file)
	}
	line.found = search.commands
	return line, nil
}

// separateComments keeps the parser from joining the next line to a comment
// that ends in a backslash, which bash does not do.
func separateComments(script string) string {
	if !strings.Contains(script, "\\\n") {
		return script
	}
	var out strings.Builder
	parser := syntax.NewParser(syntax.KeepComments(true))
	file, err := parser.Parse(strings.NewReader(script), "")
	if err != nil {
		return script
	}
	comments := map[int]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		if c, ok := node.(*syntax.Comment); ok {
			at := min(int(c.Hash.Offset()), len(script))
			comments[at+strings.IndexByte(script[at:], '\n')] = true
		}
		return true
	})
	for i := range len(script) {
		if comments[i] && script[i] == '\n' {
			out.WriteByte(' ')
		}
		out.WriteByte(script[i])
	}
	return out.String()
}
