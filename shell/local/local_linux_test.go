package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gateway/shell"
	"gateway/shell/local/internal/proctree"
	"gateway/test/wait"
)

// strays starts processes that leave the shell's group and parentage, and
// prints their ids once each is under way.
const strays = `
echo $(setsid sh -c 'echo $$; exec sleep 301 >&-' &) $( (sh -c 'echo $$; exec sleep 302 >&-' &) & )
`

func TestResultHasTheCodeAndBothStreamsInOrder(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("work/sub/file", "")
	exit, out := h.run(shell.Command{
		Script: `echo "$1"; echo "$2" >&2; ls; echo $A; exit 3`,
		Args:   []string{"$(echo no) \u00e9", "-n b"}, Dir: "sub", Env: []string{"A=a"},
	})
	if want := "$(echo no) é\n-n b\nfile\na\n"; exit.Code != 3 || out != want || exit.Killed != nil {
		t.Errorf("got %+v, %q", exit, out)
	}
	if exit, _ := h.run(shell.Command{Script: "kill -9 $$"}); exit.Code != 137 {
		t.Errorf("after a signal, got %+v", exit)
	}
	if got := h.works(shell.Confined, "printf %s '\xe9' | od -An -tx1"); got != "e9" {
		t.Errorf("a byte that is not UTF-8 arrived as %s", got)
	}
}

func TestBadCommandsDoNotStart(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for want, c := range map[string]shell.Command{
		"no such file":  {Dir: "missing"},
		"not a folder":  {Dir: "../public/notes"},
		"too long":      {Script: strings.Repeat("#", 1<<20)},
		"NUL character": {Script: "true\x00"},
	} {
		_, err := h.started().Run(t.Context(), c)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, shell.ErrOutcomeUnknown) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	h.works(shell.Confined, "true")
}

func TestThereIsNoInputNoTerminalAndNoStrayDescriptor(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for _, mode := range []shell.Mode{shell.Confined, shell.Unconfined} {
		h.works(mode, "cat", "! read answer", "! test -t 0 -o -t 1", "! (: </dev/tty)")
		if got := h.works(mode, "ls /proc/self/fd"); got != "0\n1\n2\n3" { // 3 is the listing's own
			t.Errorf("%s: open descriptors: %q", mode, got)
		}
	}
}

func TestEnvironmentIsTheShortList(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Sandbox.Env = []string{"PASSED_ON"}
	for mode, home := range map[shell.Mode]string{shell.Confined: h.path("state/commands/home"), shell.Unconfined: os.Getenv("HOME")} {
		env := strings.Split(h.works(mode, "env"), "\n")
		if !slices.Contains(env, "HOME="+home) || !slices.Contains(env, "PASSED_ON=yes") || !slices.Contains(env, "SHELL=/bin/bash") {
			t.Errorf("%s: got %q", mode, env)
		}
		expected := "PATH HOME LANG TZ TMPDIR USER SHELL PWD SHLVL _ ROOT PASSED_ON"
		if mode == shell.Confined {
			expected += " TAR_OPTIONS GIT_CONFIG_SYSTEM JAVA_TOOL_OPTIONS JAVA_HOME TMUX_TMPDIR RUSTUP_HOME PYENV_ROOT RBENV_ROOT"
		}
		for _, pair := range env {
			name, _, _ := strings.Cut(pair, "=")
			if !strings.HasPrefix(name, "LC_") && !slices.Contains(strings.Fields(expected), name) {
				t.Errorf("%s: %s reached the command", mode, name)
			}
		}
	}
}

func TestNothingOutlivesTheShell(t *testing.T) {
	onEachABI(t, func(h *host) {
		for _, mode := range []shell.Mode{shell.Confined, shell.Unconfined} {
			exit, out := h.run(shell.Command{Script: strays, Mode: mode})
			for _, pid := range h.pids(out) {
				if !gone(pid) {
					h.Errorf("%s: process %d is still there", mode, pid)
				}
			}
			if exit.Code != 0 || len(exit.Killed) < 2 || !strings.Contains(strings.Join(exit.Killed, ","), "sleep") {
				h.Errorf("%s: got %+v", mode, exit)
			}
		}
	})
}

func TestTimeOutEndsEverything(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	exit, out := h.run(shell.Command{Script: "sleep 300 & echo $! $$; sleep 300", Timeout: 2 * time.Second})
	if !exit.TimedOut || exit.Stopped || exit.Code != 143 || !slices.Contains(exit.Killed, "sleep 300") {
		t.Errorf("got %+v", exit)
	}
	if pids := h.pids(out); len(pids) != 2 || !gone(pids[0]) || !gone(pids[1]) {
		t.Errorf("of %v, one is still there", pids)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestStopSendsTermThenKill(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out []byte
	exit, err := h.started().Run(ctx, shell.Command{
		Script: "trap 'echo asked' TERM; echo ready; while :; do sleep 0.1; done",
		Output: writerFunc(func(p []byte) { out = append(out, p...); stop() }),
	})
	if err != nil || !exit.Stopped || exit.TimedOut || exit.Code != 137 || !strings.Contains(string(out), "asked") {
		t.Errorf("got %+v, %v, %q", exit, err, out)
	}
}

func TestNothingOutlivesAKilledDaemon(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	daemon := exec.Command("/proc/self/exe", "echo $$ $PPID $("+strays+"); sleep 300")
	daemon.Env = append(os.Environ(), "DAEMON_IN="+h.path("work"))
	out, err := daemon.StdoutPipe()
	h.must(err)
	h.must(daemon.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	h.must(daemon.Process.Kill())
	_ = daemon.Wait()
	for _, pid := range h.pids(line) {
		wait.Until(h, fmt.Sprint(pid, " ends"), func() bool { p, ok := proctree.Read(pid); return !ok || p.Zombie })
	}
}

func TestDetachedProcessesLiveOnAndMayWrite(t *testing.T) {
	onEachABI(t, func(h *host) {
		exit, out := h.run(shell.Command{Detach: true, Script: `
			mkfifo go; (read <go; head -c 300000 /dev/zero && kill -0 $BASHPID && touch done) & echo $!`})
		pid := h.pids(out)[0]
		if exit.Code != 0 || exit.Killed != nil || gone(pid) {
			h.Fatalf("got %+v", exit)
		}
		h.works(shell.Confined, "echo >go")
		wait.Until(h, "it is reaped", func() bool { return gone(pid) })
		h.works(shell.Confined, "test -e done")
	})
}

func TestALostKeeperIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	idle := h.pids(h.works(shell.Confined, "echo $PPID"))[0]
	if again := h.pids(h.works(shell.Confined, "echo $PPID"))[0]; again != idle {
		t.Errorf("keeper %d was not reused", idle)
	}
	_, err := h.started().Run(t.Context(), shell.Command{Script: "kill -9 $PPID; sleep 300", Mode: shell.Unconfined})
	if !errors.Is(err, shell.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
	last := h.pids(h.works(shell.Confined, "echo $PPID"))[0]
	h.must(h.started().Close())
	if !errors.Is(syscall.Kill(last, 0), syscall.ESRCH) {
		t.Error("Close left a keeper behind")
	}
}

func TestCommandsRunSideBySide(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	r := h.started()
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() {
			var out strings.Builder
			exit, err := r.Run(t.Context(), shell.Command{Script: fmt.Sprintf("echo %d; exit %[1]d", i), Output: &out})
			if err != nil || exit.Code != i || out.String() != fmt.Sprintln(i) {
				t.Errorf("command %d: %+v, %v, %q", i, exit, err, &out)
			}
		})
	}
	wg.Wait()
	if n := len(r.launcher.idle); n > maxIdle {
		t.Errorf("%d keepers are idle", n)
	}
}

func TestHugeOutputKeepsItsEndsAndTheCode(t *testing.T) {
	t.Parallel()
	exit, out := newHost(t).run(shell.Command{Script: "echo first; head -c 500000000 /dev/zero; echo last; exit 7"})
	if exit.Code != 7 || !strings.HasPrefix(out, "first\n") || !strings.HasSuffix(out, "last\n") || !strings.Contains(out, "bytes cut") {
		t.Errorf("got %+v, %.40q", exit, out)
	}
}

func TestProgramTalksOverPipesWhileConfined(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("etc/tools/tool", "tool\n")
	stderr := shell.NewCapture()
	p, err := h.started().Start(t.Context(), Program{
		Argv: []string{"sh", "-c", `while read name; do cat "$ROOT/$name"; done`},
		Read: []string{h.path("etc/tools")}, Stderr: stderr,
	})
	h.must(err)
	defer p.Kill()
	fmt.Fprint(p.Stdin, "etc/tools/tool\netc/gateway.yaml\n")
	p.Stdin.Close()
	out, err := io.ReadAll(p.Stdout)
	h.must(err)
	if err := p.Wait(); err == nil || string(out) != "tool\n" || !strings.Contains(stderr.Summary(999), "Permission denied") {
		t.Errorf("got %v, %q, %q", err, out, stderr.Summary(999))
	}
	h.refuses(shell.Confined, "cat $ROOT/etc/tools/tool")
}

func TestKillEndsAProgramAndItsChildren(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	p, err := h.started().Start(t.Context(), Program{Argv: []string{"bash", "-c", strays + "cat"}})
	h.must(err)
	line, _ := bufio.NewReader(p.Stdout).ReadString('\n')
	p.Kill()
	if pids := h.pids(line); len(pids) != 2 || !gone(pids[0]) || !gone(pids[1]) {
		t.Errorf("of %v, one is still there", pids)
	}
	if _, err := h.started().Start(t.Context(), Program{Argv: []string{"no-such-program"}}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkTrue(b *testing.B) {
	b.Run("plain bash", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command(shellPath(), "-c", "true")
			cmd.Env = []string{}
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, mode := range []shell.Mode{shell.Unconfined, shell.Confined, shell.LookOnly} {
		b.Run(string(mode), func(b *testing.B) {
			h := newHost(b)
			for b.Loop() {
				h.works(mode, "true")
			}
		})
	}
	b.Run("new keeper", func(b *testing.B) {
		h := newHost(b)
		h.started().Close()
		for b.Loop() {
			h.works(shell.Confined, "true")
		}
	})
}
