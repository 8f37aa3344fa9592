package local

import (
	"slices"
	"strings"
	"unicode"

	"gateway/shell"
	"gateway/shell/local/keeper"
)

// asLine returns input that has a waiting bash do what `bash -c` would do with
// the job's script. It returns nil where the two could differ: for several lines,
// for the shell's own variables, for a syntax error's text (our parser is laxer
// than bash about brackets), for settings that a shell acts on as it starts, and
// for a script that can open other input, which bash might read on from as commands.
func asLine(j job) []byte {
	early := func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "BASH_ENV" || name == "SHELLOPTS" || name == "PWD" || name == "OLDPWD"
	}
	if j.script == "" || j.argv[0] != "bash" || slices.ContainsFunc(j.env, early) ||
		strings.ContainsAny(j.script, "$(<") || strings.Contains(j.script, "coproc") ||
		strings.HasSuffix(j.script, `\`) || strings.ContainsFunc(j.script+j.dir, unicode.IsControl) {
		return nil
	}
	line := "{ cd -P " + shell.Quote(j.dir) + " || exit; unset OLDPWD; export OLDPWD; " + j.script + "\n} </dev/null\n"
	if len(line) > keeper.MaxLine {
		return nil
	}
	if _, err := shell.Parse(j.script); err != nil {
		return nil
	}
	return []byte(line)
}
