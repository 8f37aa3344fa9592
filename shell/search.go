package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// search collects every command in a script, for the rules that deny or ask.
type search struct {
	commands [][]string
	scripts  []string // met as arguments or input, and parsed in their turn
}

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	valued   string // short options that take a value
	operands int    // words between the options and the command
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "sudo":
		return wrapper{valued: "CDghpRrTtUu"}, true
	case "doas", "env", "runuser", "pkexec":
		return wrapper{valued: "CgSu"}, true
	case "xargs":
		return wrapper{valued: "adEILnPs"}, true
	case "timeout":
		return wrapper{valued: "ks", operands: 1}, true
	case "flock":
		return wrapper{valued: "Ew", operands: 1}, true
	case "chroot", "chrt", "taskset":
		return wrapper{operands: 1}, true
	case "nice", "ionice", "watch":
		return wrapper{valued: "cn"}, true
	case "stdbuf", "time", "exec":
		return wrapper{valued: "aefio"}, true
	case "strace", "ltrace", "systemd-run", "nsenter":
		return wrapper{valued: "eEopst"}, true
	case "nohup", "setsid", "command", "builtin", "busybox", "unshare", "setpriv", "unbuffer":
		return wrapper{}, true
	}
	return wrapper{}, false
}

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh", "su"}, name)
}

func (s *search) walk(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok {
				s.add(texts(call.Args), node.Redirs)
			}
		case *syntax.DeclClause:
			s.commands = append(s.commands, declared(node))
		}
		return true
	})
}

// add records a command and each one that it wraps.
func (s *search) add(words []string, redirects []*syntax.Redirect) {
	starts := make([]bool, len(words))
	for i := range words {
		if i > 0 && !starts[i] {
			continue
		}
		name, args := path.Base(words[i]), words[i+1:]
		s.commands = append(s.commands, words[i:])
		if name == "find" {
			s.addActions(args)
			return
		}
		if name == "command" && len(args) > 0 && strings.EqualFold(args[0], "-v") {
			continue // only looks the name up
		}
		if w, ok := wrapperNamed(name); ok {
			w.mark(args, starts[i+1:])
		}
		s.scripts = append(s.scripts, scriptsIn(name, args)...)
		if isShell(name) {
			s.scripts = append(s.scripts, inputs(redirects)...)
		}
	}
}

// addActions records what find runs for each file.
func (s *search) addActions(args []string) {
	start := -1
	for i, arg := range args {
		switch arg {
		case "-exec", "-execdir", "-ok", "-okdir":
			start = i + 1
		case ";", "+":
			if start >= 0 {
				s.add(args[start:i], nil)
			}
			start = -1
		}
	}
}

// mark sets starts wherever in args the wrapped command may begin.
func (w wrapper) mark(args []string, starts []bool) {
	operands := w.operands
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"):
			if strings.IndexAny(arg, w.valued) == len(arg)-1 {
				i++
			}
		case strings.Contains(arg, "="):
		case i > 0 && len(args[i-1]) > 2 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "="):
			// This may be the long option's value or not, so take both readings.
			starts[min(i+operands, len(args)-1)] = true
		case operands > 0:
			operands--
		default:
			starts[i] = true
			return
		}
	}
}

// scriptsIn returns the arguments that the named program runs as shell text.
func scriptsIn(name string, args []string) []string {
	switch {
	case isShell(name):
		return shellScript(args)
	case name == "flock", name == "runuser", name == "script":
		return valueOf(args, "-c", "--command")
	case name == "env":
		return valueOf(args, "-S", "--split-string")
	case name == "eval":
		return []string{strings.Join(args, " ")}
	case name == "trap":
		return args[:min(1, len(args))]
	case name == "watch":
		starts := make([]bool, len(args))
		w, _ := wrapperNamed(name)
		w.mark(args, starts)
		if i := slices.Index(starts, true); i >= 0 {
			return []string{strings.Join(args[i:], " ")}
		}
	}
	return nil
}

// shellScript returns the first operand after a shell's -c.
func shellScript(args []string) []string {
	command := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "--"):
			command = command || arg == "--command"
		case strings.HasPrefix(arg, "-"), strings.HasPrefix(arg, "+"):
			command = command || strings.Contains(arg, "c")
			if strings.ContainsAny(arg, "oO") {
				i++ // as in -o pipefail
			}
		case command:
			return args[i : i+1]
		}
	}
	return nil
}

func valueOf(args []string, options ...string) []string {
	for i := 1; i < len(args); i++ {
		if slices.Contains(options, args[i-1]) {
			return args[i : i+1]
		}
	}
	return nil
}

// inputs returns the text of here-documents and here-strings.
func inputs(redirects []*syntax.Redirect) []string {
	var scripts []string
	for _, r := range redirects {
		if r.Hdoc != nil {
			var body word
			body.addParts(r.Hdoc.Parts, true)
			if readWord(r.Word).String() != r.Word.Lit() { // a quoted delimiter: the body is as written
				body.text = []byte(r.Hdoc.Lit())
			}
			scripts = append(scripts, body.String())
		} else if r.Op == syntax.WordHdoc {
			scripts = append(scripts, readWord(r.Word).String())
		}
	}
	return scripts
}

// declared returns the words of export and its kin, which the parser does not count as commands.
func declared(clause *syntax.DeclClause) []string {
	words := []string{clause.Variant.Value}
	for _, arg := range clause.Args {
		var text string
		if arg.Name != nil {
			text = arg.Name.Value
		}
		if !arg.Naked {
			text += "="
		}
		if arg.Value != nil {
			text += readWord(arg.Value).String()
		}
		words = append(words, text)
	}
	return words
}
