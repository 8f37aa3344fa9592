package setup_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gateway/test/rig"
)

// terminal is a person at a pseudo-terminal, with a command running in it.
type terminal struct {
	r      *rig.Rig
	cmd    *exec.Cmd
	master *os.File
	screen string
	seen   int // how much of screen has been expected
}

func openTerminal(r *rig.Rig, args ...string) *terminal {
	r.T.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	r.Must(err)
	r.Must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	r.Must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	r.Must(err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	r.Must(err)
	defer slave.Close()

	t := &terminal{r: r, cmd: r.Command(r.Context(), args...), master: os.NewFile(uintptr(fd), "ptmx")}
	r.T.Cleanup(func() { t.master.Close() })
	t.cmd.Stdin, t.cmd.Stdout, t.cmd.Stderr = slave, slave, slave
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	r.Must(t.cmd.Start())
	return t
}

// expect waits for text, and returns what came between the last one and it.
func (t *terminal) expect(text string) string {
	t.r.T.Helper()
	t.r.Must(t.master.SetReadDeadline(time.Now().Add(time.Minute)))
	for buffer := make([]byte, 4096); ; {
		if before, _, found := strings.Cut(t.screen[t.seen:], text); found {
			t.seen += len(before) + len(text)
			return before
		}
		n, err := t.master.Read(buffer)
		if t.screen += string(buffer[:n]); err != nil {
			t.r.T.Fatalf("waiting for %q: %v; the screen:\n%s", text, err, t.screen)
		}
	}
}

func (t *terminal) press(keys string) {
	t.r.T.Helper()
	_, err := t.master.WriteString(keys)
	t.r.Must(err)
}

func (t *terminal) answer(question, line string) {
	t.r.T.Helper()
	t.expect(question)
	t.expect(": ")
	t.press(line + "\r")
}

func (t *terminal) wantExit(code int) {
	t.r.T.Helper()
	_ = t.cmd.Wait() // the code is checked below
	if got := t.cmd.ProcessState.ExitCode(); got != code {
		t.r.T.Fatalf("exit code %d, want %d; the screen:\n%s", got, code, t.screen)
	}
}
