package shell

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// plainCommands returns the words of each simple command in file, or nil if
// the script does anything but run commands with words that can be read off
// it. Whatever is not known to be harmless is refused.
func plainCommands(source string, file *syntax.File) [][]string {
	if ambiguous(source) {
		return nil
	}
	var commands [][]string
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.Subshell, *syntax.Block, *syntax.BinaryCmd,
			*syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Stmt:
			plain = plain && node.Cmd != nil && !node.Coprocess
		case *syntax.Comment:
			// To bash, a # that touches a word is part of it.
			at := int(node.Hash.Offset())
			plain = plain && (at == 0 || at < len(source) && strings.ContainsAny(source[at-1:at], " \t\n"))
		case *syntax.Redirect:
			plain = plain && touchesNoFile(node)
		case *syntax.Word:
			plain = plain && readWord(node).literal()
		case *syntax.CallExpr:
			words := texts(node.Args)
			plain = plain && len(words) > 0 && !assigns(words)
			commands = append(commands, words)
		default:
			plain = false
		}
		return plain
	})
	if !plain {
		return nil
	}
	return commands
}

// ambiguous reports text that bash and the parser may read differently: control
// characters (to the parser a carriage return is a space), and a continued line
// anywhere but between two words.
func ambiguous(source string) bool {
	if strings.ContainsFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return true
	}
	continued := strings.Count(source, "\\\n")
	return strings.HasSuffix(source, `\`) || continued > 0 &&
		(continued != strings.Count(source, " \\\n") || strings.Contains(source, "#"))
}

// touchesNoFile accepts 2>&1, >/dev/null and the like. It refuses &>, which
// ends the command in sh.
func touchesNoFile(r *syntax.Redirect) bool {
	if r.N != nil && !slices.Contains([]string{"0", "1", "2"}, r.N.Value) {
		return false
	}
	switch target := r.Word.Lit(); r.Op {
	case syntax.DplOut:
		return target == "1" || target == "2"
	case syntax.RdrOut, syntax.AppOut, syntax.RdrIn:
		return target == "/dev/null"
	default:
		return false
	}
}

// assigns reports builtins that take a variable's name. They can set PATH, and
// bash runs any substitution in the name's subscript, even a quoted one.
func assigns(words []string) bool {
	switch args := words[1:]; words[0] {
	case "declare", "typeset", "local", "export", "readonly", "let", "unset",
		"read", "readarray", "mapfile", "getopts":
		return true
	case "test", "[":
		return slices.Contains(args, "-v")
	case "wait":
		return len(args) > 0
	case "printf":
		return len(args) > 0 && (strings.HasPrefix(args[0], "-") || storesCount(args[0]))
	}
	return false
}

// storesCount reports whether a printf format has %n.
func storesCount(format string) bool {
	for _, verb := range strings.Split(format, "%")[1:] {
		if strings.HasPrefix(strings.TrimLeft(verb, "#'-+ 0123456789.*hjlLtz"), "n") {
			return true
		}
	}
	return false
}

func texts(words []*syntax.Word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = readWord(w).String()
	}
	return out
}
