package control_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gateway/test/rig"
)

func TestLoginLinkGoesToATerminalAndNeverToALog(t *testing.T) {
	d := start(t, rig.Config{Channel: team})
	if d.Daemon.Stop(); strings.Contains(d.Daemon.Log(), "code=") {
		t.Errorf("with no terminal, the daemon printed a login link:\n%s", d.Daemon.Log())
	}

	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	d.Must(err)
	screen := os.NewFile(uintptr(fd), "ptmx")
	defer screen.Close()
	d.Must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	d.Must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	d.Must(err)
	defer terminal.Close()
	var log strings.Builder
	cmd := d.Command(d.Context(), "start")
	cmd.Stdout, cmd.Stderr = terminal, &log
	d.Must(cmd.Start())

	d.Must(screen.SetReadDeadline(time.Now().Add(time.Minute)))
	var code string
	for lines := bufio.NewScanner(screen); code == "" && lines.Scan(); {
		_, code, _ = strings.Cut(lines.Text(), fmt.Sprintf("http://127.0.0.1:%d/login?code=", d.Port))
	}
	d.send(d.Port, "GET /login?code="+code, "").want(303)
	d.send(d.Port, "GET /login?code="+code, "").want(403, "has been used")
	d.Must(cmd.Process.Signal(syscall.SIGTERM))
	d.Must(cmd.Wait())
	if strings.Contains(log.String(), code) {
		t.Errorf("the link is in the log:\n%s", &log)
	}
}
