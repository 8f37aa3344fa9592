package local

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/local/internal/proctree"
)

// spare runs a command, and returns the shell that its keeper then holds ready.
func (h *host) spare(mode shell.Mode) (pid int) {
	h.Helper()
	h.works(mode, "true")
	keeper := h.runner.launcher.idle[0].cmd.Process.Pid
	h.eventually("a shell is waiting", func() bool {
		all := proctree.Descendants()
		i := slices.IndexFunc(all, func(p proctree.Process) bool { return p.Parent == keeper && p.Name == "bash" })
		if i >= 0 {
			pid = all[i].ID
		}
		return i >= 0
	})
	return pid
}

// usesSpare reports whether the next command runs in the given shell.
func (h *host) usesSpare(mode shell.Mode, pid int) bool {
	h.Helper()
	return h.works(mode, "cut -d' ' -f6 /proc/self/stat") == strconv.Itoa(pid) // its session
}

func TestAWaitingShellDoesWhatANewOneWould(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("work/it's here/commands", "echo leaked\n")
	h.must(os.Symlink("it's here", h.path("work/link")))
	for _, script := range []string{
		"echo 42", "pwd", "ls *", "false", "exit 3", "true; false && true", "no-such-program", "-x", "# nothing", "echo a # }",
		"cat; echo after", "read line", "cd -", "ls /proc/self/fd", "ls missing 2>&1 | wc -l", "echo é `echo b`", "sleep 0 & wait",
		"set -x; echo traced", "set -e; false; echo not", "trap 'echo failed' ERR; false", "trap 'echo bye' EXIT; exit 4",
		"exec 10>log", "exec echo replaced", "return", "break", "echo a;", "function f { echo in; }; f",
		"env | grep -v -e ^SHLVL= -e ^_= | sort", "touch ../../outside",
	} {
		if asLine(job{argv: []string{"bash"}, script: script}) == nil {
			t.Errorf("%s: no waiting shell may run it", script)
		}
		// Other tests change the temporary folder, so only an unconfined shell is sure to be used.
		for _, mode := range []shell.Mode{shell.Confined, shell.Unconfined} {
			c := shell.Command{Script: script, Dir: "link", Mode: mode}
			h.works(mode, "true $0") // which leaves none waiting
			wantExit, want := h.run(c)
			h.spare(mode)
			if exit, got := h.run(c); got != want || !reflect.DeepEqual(exit, wantExit) {
				t.Errorf("%s\ngot  %+v, %q\nwant %+v, %q", script, exit, got, wantExit, want)
			}
		}
	}
}

// These run unconfined, where no change to a folder has the waiting shell passed over.
func TestAWaitingShellTakesNothingFromACommand(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("work/deploy.sh", `echo "to $1"`)
	for want, c := range map[string]shell.Command{
		"to staging\n":                        {Script: ". ./deploy.sh", Args: []string{"staging"}},
		config.Resolve(h.path("work")) + "\n": {Script: "cd / && printenv OLDPWD"},
		// setsid waits for its program, and so fails here, unless it has taken the shell's place.
		"": {Script: "setsid false", Detach: true},
	} {
		c.Mode = shell.Unconfined
		h.spare(c.Mode)
		if exit, got := h.run(c); got != want || exit.Code != 0 {
			t.Errorf("%s\ngot %+v, %q; want %q", c.Script, exit, got, want)
		}
	}
}

func TestAWaitingShellRunsNothingAfterItsLine(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("work/commands", "echo leaked\n")
	for _, script := range []string{
		"exec <commands 10<&-", "exec <commands; ulimit -n 0", "cat commands >/dev/fd/10", "cd /proc/self/fd && cp ~-/commands 10",
	} {
		h.spare(shell.Unconfined)
		if _, out := h.run(shell.Command{Script: script, Mode: shell.Unconfined}); strings.Contains(out, "leaked") {
			t.Errorf("%s\nran the file: %s", script, out)
		}
	}
}

func TestScriptsThatCouldTellGetANewShell(t *testing.T) {
	for _, script := range []string{"echo $-", "echo a\necho b", `echo \`, "f() true", "echo )", "echo 'a", "cat <<E", "exec <file", "coproc cat", "true; } ; { true", "echo \r", strings.Repeat("a", 5000)} {
		if line := asLine(job{argv: []string{"bash"}, script: script}); line != nil {
			t.Errorf("%.40q became %.80q", script, line)
		}
	}
	if asLine(job{argv: []string{"bash"}, script: "true", env: []string{"BASH_ENV=rc"}}) != nil || asLine(job{argv: []string{"sh"}, script: "true"}) != nil {
		t.Error("a shell with a start-up file, or other than bash, is held ready")
	}
}

func TestAWaitingShellServesOnlyItsOwnConfinement(t *testing.T) {
	onEachABI(t, func(h *host) {
		// Other tests change the temporary folder, which outdates a fence.
		h.eventually("a waiting shell is used", func() bool { return h.usesSpare(shell.Confined, h.spare(shell.Confined)) })
		h.spare(shell.Unconfined)
		h.refuses(shell.Confined, "cat ../etc/gateway.yaml")
		h.spare(shell.Confined)
		h.refuses(shell.LookOnly, "touch file")

		h.spare(shell.Confined)
		h.must(os.RemoveAll(h.path("work")))
		h.works(shell.Confined, "touch file")
		h.spare(shell.Confined)
		if _, out := h.run(shell.Command{Script: "printenv A", Env: []string{"A=a"}}); out != "a\n" {
			h.Errorf("with another environment, got %q", out)
		}
	})
}

func TestAWaitingShellCanDieOrBeStopped(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	pid := h.spare(shell.Unconfined)
	h.must(syscall.Kill(pid, syscall.SIGKILL))
	h.eventually("it has died", func() bool { p, _ := proctree.Read(pid); return p.Zombie })
	if h.usesSpare(shell.Unconfined, pid) || !gone(pid) {
		t.Error("the dead shell was not replaced and collected")
	}

	h.spare(shell.Unconfined)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	exit, err := h.runner.Run(ctx, shell.Command{Script: "sh -c 'echo ready; exec sleep 300'", Mode: shell.Unconfined, Output: writerFunc(func([]byte) { stop() })})
	if err != nil || !exit.Stopped || exit.Code != 143 || len(exit.Killed) != 1 {
		t.Errorf("got %+v, %v", exit, err)
	}

	pid = h.spare(shell.Confined)
	if h.must(h.runner.Close()); !gone(pid) {
		t.Error("Close left a shell behind")
	}
}

func TestBashReadsALineAsItsScript(t *testing.T) {
	t.Parallel()
	// Nothing here runs side by side or names a program, so each run prints the same.
	pieces := []string{"echo", "echo a", "false", "exit 2", " ", " ", " ", ";", "; ", "&&", "||", "!", "{ ", "; }", "}", ")", "'", `"`, "`", `\x`, `\"`, "#",
		">&2", "*", "=", "x", "if true; then ", "; fi", "for x in 1 2; do ", "; done", "[[ a ]]"}
	random, dir := rand.New(rand.NewPCG(2027, 1)), t.TempDir()
	run := func(cmd *exec.Cmd) string {
		cmd.Args[0], cmd.Env = "bash", []string{"PATH=/nonexistent"}
		out, err := cmd.CombinedOutput()
		return fmt.Sprintf("%q, %v", out, err)
	}
	for compared := 0; compared < 300; {
		script := "echo "
		for range 1 + random.IntN(7) {
			script += pieces[random.IntN(len(pieces))]
		}
		line := asLine(job{argv: []string{"bash"}, script: script, dir: dir})
		if line == nil {
			continue
		}
		compared++
		fresh, waiting := exec.Command(shellPath(), "-c", script), exec.Command(shellPath(), "-s")
		fresh.Dir, waiting.Stdin = dir, bytes.NewReader(line)
		if got, want := run(waiting), run(fresh); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", script, got, want)
		}
	}
}
