package shell

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func eachShell(t *testing.T, test func(t *testing.T, run func(input string, args ...string) string)) {
	for _, name := range []string{"bash", "sh"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(input string, args ...string) string {
				cmd := exec.CommandContext(t.Context(), name, args...)
				cmd.Stdin, cmd.Env = strings.NewReader(input), []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8"}
				out, err := cmd.Output()
				return fmt.Sprintf("%q, %v", out, err)
			})
		})
	}
}

func mustInput(t *testing.T, c Command) string {
	t.Helper()
	input, err := c.Input()
	if err != nil {
		t.Fatal(err)
	}
	return input
}

func TestALoadedScriptRunsAsAnArgumentWould(t *testing.T) {
	eachShell(t, func(t *testing.T, run func(string, ...string) string) {
		for _, script := range []string{
			"", "# nothing", "false", "exit 3", "no-such-program", "echo 'open", "echo a\necho )\necho b", `echo \`,
			"cat; read x; echo $?", `echo "$0 $# $2 $?"; shift; echo "$@"`, "set -eu; echo a; false; echo b",
			"trap 'echo bye' EXIT; exit 4", "cat <<E\n$1\nE\n\n", "exec echo replaced", "env | grep -c gateway_",
		} {
			got := run(mustInput(t, Command{Script: script, Args: []string{"a\nb", ""}}), "-c", Loader, "name", "\n")
			if want := run("", "-c", script, "name", "a\nb", ""); got != want {
				t.Errorf("%q\ngot  %s\nwant %s", script, got, want)
			}
		}
	})
}

func TestAScriptAndItsArgumentsArriveByteForByte(t *testing.T) {
	pieces := []string{"'", `"`, `\`, "\n", "\r", "\t", " ", "$1", "`", "~", "*", "a", "é", "\xff", "\xe2", "\x01", "\x7f"}
	eachShell(t, func(t *testing.T, run func(string, ...string) string) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			var text string
			for range random.IntN(12) {
				text += pieces[random.IntN(len(pieces))]
			}
			script := `printf '%s|' "$gateway_script" "$@"; exit` + "\n" + text
			got := run(mustInput(t, Command{Script: script, Args: []string{text, text}}), "-c", Loader, "name", "\n")
			if want := fmt.Sprintf("%q, <nil>", script+"|"+text+"|"+text+"|"); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	})
}

func TestNoPartOfAScriptRunsUnlessAllArrives(t *testing.T) {
	eachShell(t, func(t *testing.T, run func(string, ...string) string) {
		input := mustInput(t, Command{Script: "echo a\necho b"})
		for _, n := range []int{0, len(input) / 2, len(input) - 1} {
			if got := run(input[:n], "-c", Loader, "name", "\n"); got != `"", exit status 126` {
				t.Errorf("after %d bytes: %s", n, got)
			}
		}
	})
	if _, err := (Command{Script: "echo a\x00b"}).Input(); err == nil {
		t.Error("a NUL character passed")
	}
}
