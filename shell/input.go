package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Any user can read a process's arguments, and a script may hold secrets. So a
// shell gets only the fixed text of Loader as an argument, and the script on its
// standard input. That is one line, which a shell reads with no other program and
// no end of input, and of which it runs nothing unless all has arrived.

// Loader is a POSIX script that runs the command in [Command.Input]. Its one
// argument is a newline: sh -c Loader sh "\n".
const Loader = `IFS= read -r gateway_input || { echo "the command did not arrive" >&2; exit 126; }; ` +
	`exec </dev/null; eval "$gateway_input"; eval "$gateway_script"`

const maxInput = 160 << 10

// Input returns the line that has [Loader] run c's script with c's arguments.
func (c Command) Input() (string, error) {
	all := strings.Join(slices.Concat([]string{c.Script}, c.Args, c.Env), "")
	if len(all) > maxInput {
		return "", fmt.Errorf("the command is too long: the limit is %d KiB, with its arguments; pass large input in a file",
			maxInput>>10)
	}
	// A shell would drop the character, and so run other text than was approved.
	if strings.ContainsRune(all, 0) {
		return "", errors.New("a command, its arguments and its variables cannot hold a NUL character")
	}
	script, args := QuoteOnOneLine(c.Script), QuoteOnOneLine(c.Args...)
	return "unset gateway_input; gateway_script=" + script + "; set -- " + args + "\n", nil
}

// QuoteOnOneLine is [Quote] for a shell whose $1 is a newline.
func QuoteOnOneLine(words ...string) string {
	return strings.ReplaceAll(Quote(words...), "\n", `'"$1"'`)
}
