package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/shell"
)

// The commands' own folders may lie in a writable one, where a command can put links in their place.
func TestALinkInPlaceOfOurFoldersLeadsNowhere(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.needProgram("python3")
	h.options.Home = h.path("work/own")
	h.works(shell.Confined, "cd own && rm -r shm settings && ln -s $ROOT/etc shm && ln -s $ROOT/public settings")
	h.refuses(shell.Confined, "chmod 600 $ROOT/etc/gateway.yaml")
	_, out := h.run(shell.Command{Mode: shell.Confined, Script: python(
		`import os; print(os.read(os.open("/dev/shm/gateway.yaml", os.O_RDWR|os.O_NOFOLLOW), 99))`)})
	if strings.Contains(out, secret) {
		t.Errorf("a private file passed for shared memory: %s", out)
	}
	if written, _ := filepath.Glob(h.path("public/git*")); len(written) > 0 {
		t.Errorf("the daemon followed a link to write %s", written)
	}
}

// Each mount of devpts, as in a chroot, numbers its terminals afresh. The test makes two, in a namespace of its own.
func TestAMasterFromAnotherMountOpensNoTerminal(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.needProgram("python3")
	other := os.Getenv("OTHER_TERMINALS")
	if other == "" {
		unshare := []string{"--mount"}
		if os.Geteuid() != 0 {
			unshare = append(unshare, "--map-root-user")
		}
		need(t, exec.CommandContext(t.Context(), "unshare", append(unshare, "true")...).Run())
		const script = `for dir in /dev/pts "$OTHER_TERMINALS"; do mount -t devpts -o ptmxmode=666 devpts "$dir"; done; exec "$@"`
		cmd := exec.CommandContext(t.Context(), "unshare", append(unshare, "sh", "-ec", script, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")...)
		cmd.Env = append(os.Environ(), "OTHER_TERMINALS="+t.TempDir(), "CI=true")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return
	}
	master, err := unix.Open("/dev/pts/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	h.must(err)
	defer unix.Close(master)
	h.must(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	holds := fmt.Sprintf(`import fcntl, os; m = os.open(%q, os.O_RDONLY|os.O_NOCTTY); `, other+"/ptmx")
	h.works(shell.Confined, python(holds))
	h.refuses(shell.Confined, python(holds+`os.open("/dev/pts/0", os.O_RDWR|os.O_NOCTTY)`))
	if exit, _ := h.run(shell.Command{Mode: shell.Confined, Script: python(holds + fmt.Sprintf(`fcntl.ioctl(m, %d, os.O_RDWR)`, unix.TIOCGPTPEER))}); exit.Code == 0 {
		t.Error("the master was given a terminal")
	}
}

func TestATerminalKeepsItsLineDiscipline(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.needProgram("python3")
	h.refuses(shell.Confined, python(`import fcntl, os, termios; fcntl.ioctl(os.openpty()[1], termios.TIOCSETD, bytes(4))`))
}

func TestNetlinkLeadsOnlyToTheKernel(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.needProgram("python3")
	open := func(protocol int) string {
		return python(fmt.Sprintf(`from socket import *; socket(AF_NETLINK, SOCK_RAW, %d)`, protocol))
	}
	h.works(shell.Confined, open(unix.NETLINK_ROUTE), open(unix.NETLINK_SOCK_DIAG))
	h.refuses(shell.Confined, open(unix.NETLINK_USERSOCK))
}

func TestGitSettingsAreCopiedToFewFiles(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Variables = map[string]string{"HOME": h.path("home")}
	h.write("home/ignored", ".env")
	h.write("home/.gitconfig", "[core]\n"+strings.Repeat("excludesFile = ~/ignored\n", 100)+"[user]\nname = Last")
	h.works(shell.Confined, `test "$(git config user.name)" = Last`)
	if copies, _ := os.ReadDir(h.path("state/commands/settings")); len(copies) > maxGitIncludes+1 {
		t.Errorf("there are %d copies", len(copies))
	}
}
