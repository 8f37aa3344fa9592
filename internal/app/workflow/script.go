package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gateway/shell"
)

const (
	maxScript = 16 << 10
	// maxValue is under what the kernel lets one variable or argument hold.
	maxValue = 100 << 10
	// valuePrefix starts the names of the variables that carry a script's values.
	valuePrefix = "GATEWAY_VALUE_"
)

// quoting is what surrounds a reference in a script.
type quoting int

const (
	comment quoting = iota
	bare
	singleQuoted
	doubleQuoted
	hereDocument
	evaluated // the shell would read a value as code here, or not fill it in
)

// script is shell text whose values arrive as variables, so that none is ever parsed.
type script struct {
	template
	quoting []quoting // of each piece's reference
}

func variable(i int) string { return valuePrefix + strconv.Itoa(i) + "_" }

func parseScript(t template) (*script, error) {
	var marked strings.Builder
	for i, p := range t {
		if strings.Contains(p.text, valuePrefix) {
			return nil, errors.New("names that start with " + valuePrefix + " are reserved; choose another")
		}
		if marked.WriteString(p.text); p.reference != "" {
			marked.WriteString(variable(i))
		}
	}
	if marked.Len() > maxScript {
		return nil, errors.New("it is over the limit of 16 KiB; put it in a file, and run that")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(marked.String()), "")
	if err != nil {
		return nil, fmt.Errorf("not valid shell: %w", err)
	}
	s := &script{t, make([]quoting, len(t))}
	s.survey(file)
	for i, p := range t {
		if q := s.quoting[i]; q == evaluated || q != singleQuoted && q != comment && strings.HasSuffix(p.text, `\`) {
			return nil, fmt.Errorf("%s stands where the shell would not take it as text, such as in arithmetic, ${…} or a quoted here-document; pass it under env, and use the variable", p.reference)
		}
	}
	_, err = shell.Parse(s.render(expansion))
	return s, err
}

// survey notes the quoting of each variable's name in the tree.
func (s *script) survey(file *syntax.File) {
	var path []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		var text string
		switch node := node.(type) {
		case *syntax.Lit:
			text = node.Value
		case *syntax.SglQuoted:
			text = node.Value
		}
		for _, rest := range strings.Split(text, valuePrefix)[1:] {
			digits, _, _ := strings.Cut(rest, "_")
			if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(s.quoting) {
				s.quoting[i] = quotingAt(path)
			}
		}
		return true
	})
}

// quotingAt judges the last node of a path from the root.
func quotingAt(path []syntax.Node) quoting {
	q := bare
	for i, node := range path {
		if evaluates(node, path[i+1:]) {
			return evaluated
		}
		switch node := node.(type) {
		case *syntax.Redirect:
			if isHereDocument(node) {
				q = hereDocument
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			q = bare
		case *syntax.DblQuoted:
			q = doubleQuoted
		case *syntax.SglQuoted:
			q = singleQuoted
		}
	}
	return q
}

// evaluates reports whether node would not take as text a value at the end of the path below it.
func evaluates(node syntax.Node, below []syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.ParamExp, *syntax.ExtGlob:
		return true
	case *syntax.BinaryTest:
		return slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, node.Op.String())
	case *syntax.UnaryTest:
		return node.Op == syntax.TsVarSet
	case *syntax.Assign:
		return below[0] != node.Value && below[0] != node.Array
	case *syntax.ArrayElem:
		return below[0] != node.Value
	case *syntax.DeclClause:
		return node.Variant.Value != "export" && slices.ContainsFunc(node.Args, declaresByValue)
	case *syntax.SglQuoted:
		return node.Dollar
	case *syntax.Redirect:
		if delimiter := node.Word.Lit(); isHereDocument(node) {
			return below[0] == node.Word || delimiter == "" || strings.Contains(delimiter, `\`)
		}
		return node.Op == syntax.DplOut // bash expands the word after >& twice
	}
	return false
}

func isHereDocument(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }

// declaresByValue reports whether an argument of declare, or its kin, has the
// shell read a value as a number, an array or a name. Each can hold a command.
func declaresByValue(a *syntax.Assign) bool {
	if !a.Naked || a.Value == nil {
		return false
	}
	options, ok := strings.CutPrefix(a.Value.Lit(), "-")
	return !ok || strings.ContainsAny(options, "iaAn")
}

func expansion(i int) string { return `"${` + variable(i) + `}"` }

// render writes the script with word(i), which is quoted already, for each reference.
func (s *script) render(word func(i int) string) string {
	var b strings.Builder
	for i, p := range s.template {
		b.WriteString(p.text)
		switch s.quoting[i] {
		case bare:
			b.WriteString(word(i))
		case singleQuoted:
			b.WriteString("'" + word(i) + "'")
		case doubleQuoted:
			b.WriteString(`"` + word(i) + `"`)
		case hereDocument:
			b.WriteString("${" + variable(i) + "}")
		}
	}
	return b.String()
}

// bind returns the command to run, and the same with its values written out, for rules to match.
func (s *script) bind(vs values) (c shell.Command, spelt string, err error) {
	words := make([]string, len(s.template))
	for i, p := range s.template {
		if s.quoting[i] == comment {
			continue
		}
		value, err := vs.need(p.reference)
		if err != nil {
			return c, "", err
		}
		if len(value) > maxValue {
			return c, "", fmt.Errorf("%s is over the limit of 100 KiB for a value in a command; pass it through output_file", p.reference)
		}
		c.Env = append(c.Env, variable(i)+"="+value)
		// A long value is no word of a rule, and would make the line too long to check.
		if words[i] = expansion(i); len(value) <= 1024 {
			words[i] = shell.Quote(value)
		}
	}
	c.Script = s.render(expansion)
	return c, s.render(func(i int) string { return words[i] }), nil
}
