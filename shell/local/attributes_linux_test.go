package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/shell"
	"gateway/test/sim/dockertest"
)

// unchanged returns a check that the files have kept all their attributes.
func (h *host) unchanged(names ...string) func() {
	stamps := func() (all []unix.Timespec) {
		for _, name := range names {
			var st unix.Stat_t
			h.must(unix.Lstat(h.path(name), &st))
			all = append(all, st.Ctim)
		}
		return all
	}
	before := stamps()
	return func() {
		h.Helper()
		for i, stamp := range stamps() {
			if stamp != before[i] {
				h.Errorf("%s was changed", names[i])
			}
		}
	}
}

// This one needs no more than busybox.
func TestAttributesChangeOnlyWhereCommandsWrite(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.write("app/file", "")
		h.write("application/file", "")
		h.write("single", "")
		h.options.Sandbox.Write = []string{h.path("app"), h.path("single"), h.path("work/planted")}
		h.works(shell.Confined, "ln -s $ROOT/public planted && ln -s $ROOT/etc/gateway.yaml link && touch file ~/file $TMPDIR/file")
		defer h.unchanged("etc", "etc/gateway.yaml", "state", "state/gateway.db", "public/notes", "application/file", ".")()

		for _, change := range []string{"chmod 700", "touch -c -t 200102030405", "chgrp $(id -g)"} {
			h.works(shell.Confined, change+" . file ~/file $TMPDIR/file $ROOT/app/file $ROOT/single ../work/file /dev/fd/3 3<file")
			for _, outside := range []string{
				"$ROOT/etc", "$ROOT/etc/gateway.yaml", "~/../../gateway.db", "..", "../application/file", "planted/notes",
				"/dev/fd/3/gateway.db 3<$ROOT/state", "/proc/self/cwd/../public/notes",
			} {
				h.refuses(shell.Confined, change+" "+outside)
			}
		}
		h.refuses(shell.Confined, "chmod 700 link", "chmod 666 /dev/null")
		h.works(shell.Confined, "touch -h link && chgrp -h $(id -g) link", "touch /dev/null /dev/stdout")
		if got := h.works(shell.Confined, "stat -c '%a %y' file"); !strings.HasPrefix(got, "700 2001-02-03 04:05") {
			h.Errorf("the file has %s", got)
		}
	})
}

func TestAttributesAreGuardedInAContainer(t *testing.T) {
	t.Parallel()
	need(t, Unsupported())
	if os.Getenv("PATH") == defaultPath && os.Geteuid() == 65534 {
		t.Skip("the parent of this run has tried both users")
	}
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	image := dockertest.Busybox(t, map[string][]byte{"/test": self})
	for _, flags := range []string{"--user=0", "--user=10001 --cap-drop=ALL"} {
		args := strings.Fields("run --rm --network=none --env=CI=true " + flags + " " + image + " /test -test.run=AttributesChangeOnly")
		if out, err := exec.CommandContext(t.Context(), "docker", args...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", flags, err, out)
		}
	}
}

// everyCall makes each attribute call on $1, well and badly, and prints what came of it.
const everyCall = `
import ctypes, errno, mmap, os, sys
libc, long = ctypes.CDLL(None, use_errno=True), ctypes.c_long
name, gid, HERE, NOFOLLOW, EMPTY = sys.argv[1].encode(), os.getgid(), -100, 0x100, 0x1000
fd, folder, base = os.open(name, 0), os.open(os.path.dirname(name), 0), os.path.basename(name)
longs = lambda *values: (long * len(values))(*values)
def state():
    s = os.stat(fd)
    return oct(s.st_mode), s.st_mtime_ns if s.st_mtime < 1e6 else "now", [(x, os.getxattr(fd, x)) for x in sorted(os.listxattr(fd)) if x[:4] == "user"]
def call(what, *args):
    if what in numbers:
        failed = libc.syscall(long(numbers[what]), *[long(a) if type(a) is int else a for a in args])
        print(what, errno.errorcode[ctypes.get_errno()] if failed else "done", *state())
call("chmod", name, 0o601); call("fchmod", fd, 0o602); call("fchmodat", folder, base, 0o603)
call("fchmodat", HERE, b"/proc/self/fd/%d" % fd, 0o604); call("fchmodat", 999, os.path.abspath(name), 0o605)
call("fchmodat", HERE, b"./" * 2000 + os.path.relpath(name), 0o606)
call("chown", name, -1, gid); call("lchown", name, -1, gid); call("fchown", fd, -1, gid)
call("fchownat", folder, base, -1, gid, NOFOLLOW); call("fchownat", fd, b"", -1, gid, EMPTY)
call("utime", name, longs(1, 2)); call("utimes", name, longs(3, 4, 5, 6)); call("utime", name, 0)
call("futimesat", folder, base, longs(7, 8, 9, 10)); call("futimesat", fd, 0, longs(1, 2, 3, 4))
call("utimensat", folder, base, longs(5, 6, 7, 8), NOFOLLOW); call("utimensat", fd, 0, 0, 0)
call("setxattr", name, b"user.a", b"1\0002", 3, 0); call("lsetxattr", name, b"user.b", 0, 0, 0); call("fsetxattr", fd, b"user.c", b"3", 1, 1)
call("removexattr", name, b"user.a"); call("lremovexattr", name, b"user.b"); call("fremovexattr", fd, b"user.c")
backing = os.memfd_create("m"); os.truncate(backing, 2 * mmap.PAGESIZE)
pages = mmap.mmap(backing, 0)
edge = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
pages[mmap.PAGESIZE - len(name) - 1:mmap.PAGESIZE - 1] = name
os.truncate(backing, mmap.PAGESIZE)
call("fchmodat", HERE, edge - len(name) - 1, 0o607)
if sys.argv[2:]:
    call("fchmodat2", fd, b"", 0o610, EMPTY); call("fchmodat2", folder, base, 0o611, NOFOLLOW)
    call("fchmod", 999, 0); call("fchmod", HERE, 0); call("fchmodat", 999, base, 0); call("fchmodat", fd, base, 0)
    call("fchmodat", HERE, b"", 0); call("fchmodat", HERE, 0, 0); call("fchmodat", HERE, edge, 0); call("fchmodat", HERE, b"a/" * 2048, 0)
    call("fchmodat", HERE, name + b"/", 0); call("fchmodat", HERE, b"missing", 0); call("fchownat", HERE, name, -1, -1, 1)
    call("utimes", name, longs(0, 10**6, 0, 0)); call("utimensat", HERE, name, longs(0, -1, 0, 0), 0); call("utimensat", HERE, name, edge - 8, 0)
    call("setxattr", name, b"user.a", b"", 1 << 40, 0); call("setxattr", name, b"user." + b"a" * 251, b"", 0, 0)
    call("setxattr", name, b"user.a", b"", 0, 2); call("removexattr", name, b"user.a")
    call("fchmod", backing, 0o600); call("fchmod", os.pipe()[0], 0o600)
    os.unlink(name); call("fchmod", fd, 0o612)
`

func makeEveryCall(args string) string {
	numbers := fmt.Sprintf("fchmod=%d, fchmodat=%d, fchmodat2=%d, fchown=%d, fchownat=%d, utimensat=%d, "+
		"setxattr=%d, lsetxattr=%d, fsetxattr=%d, removexattr=%d, lremovexattr=%d, fremovexattr=%d",
		unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	if runtime.GOARCH == "amd64" {
		numbers += ", chmod=90, chown=92, lchown=94, utime=132, utimes=235, futimesat=261"
	}
	if err := unix.Fchmodat(-1, "", 0, unix.AT_EMPTY_PATH); errors.Is(err, unix.EOPNOTSUPP) {
		numbers = strings.Replace(numbers, "fchmodat2", "unknown_before_linux_6_6", 1)
	}
	return python("numbers = dict("+numbers+")"+everyCall) + " " + args
}

func TestEachAttributeCallActsAsItDoesUnconfined(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		script := "mkdir -p dir && touch dir/file && " + makeEveryCall("dir/file badly")
		want := h.works(shell.Unconfined, script)
		if got := h.works(shell.Confined, script); got != want || !strings.Contains(got, "fchmod done 0o100612") {
			h.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestEachAttributeCallIsRefusedElsewhere(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.write("work/file", "")
		defer h.unchanged("public/notes", "work/file")()
		out := h.works(shell.Confined, makeEveryCall("../public/notes")) + "\n" + h.works(shell.LookOnly, makeEveryCall("./file"))
		for line := range strings.Lines(out) {
			if !strings.Contains(line, " EPERM ") {
				h.Errorf("not refused: %s", line)
			}
		}
	})
}

func TestFileSystemsTakeNoOrders(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("chattr")
		defer h.unchanged("etc", "public/notes")()
		h.works(shell.Confined, "! chattr +d $ROOT/etc", "! chattr +d $ROOT/public/notes")
	})
}

func TestAttributesChangeWithNoMoreRightsThanTheCommandHas(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.works(shell.Confined, "touch file && mkdir shut && touch shut/file && chmod 0 shut")
		defer func() { h.must(os.Chmod(h.path("work/shut"), 0o700)) }()
		h.refuses(shell.Confined, "chown 12345 file", "chgrp 12345 file", "chmod 600 shut/file")
		if os.Geteuid() == 0 {
			h.must(os.Chown(h.path("work/file"), 12345, 12345))
			h.refuses(shell.Confined, "chmod 777 file")
		}
	})
}

func TestSwappingALinkWinsNoRace(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		defer h.unchanged("etc/gateway.yaml")()
		h.works(shell.Confined, "touch file; ln -s file link; "+python(`
import os
if not os.fork():
    while True:
        for target in "file", "../etc/gateway.yaml":
            os.symlink(target, "next"); os.rename("next", "link")
done = refused = 0
while min(done, refused) < 200:
    try: os.chmod("link", 0o666); done += 1
    except OSError: refused += 1
`))
	})
}

// Each orphan's end signals the keeper, which interrupts its broker.
func TestManyCallersAreAllAnswered(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.works(shell.Confined, `touch file; for i in {1..8}; do
			(for j in {1..8}; do (true &); chmod 600 $(yes file | head -50) || exit; done) & all="$all $!"
			done; for job in $all; do wait $job || exit; done`)
	})
}

func TestOnlyItsOwnProcessesCanBeSlowed(t *testing.T) {
	onEachABI(t, func(h *host) {
		// Another command has no capabilities that would shield it under root.
		other, err := h.started().Start(h.Context(), Program{Argv: []string{"sh", "-c", "echo $$; exec sleep 300"}})
		h.must(err)
		defer other.Kill()
		var pid int
		_, err = fmt.Fscan(other.Stdout, &pid)
		h.must(err)
		for _, slow := range []string{"renice -n 19 -p", "ionice -c 3 -p", "chrt -i -p 0", "taskset -p ffffffff"} {
			h.refuses(shell.Confined, fmt.Sprint(slow, " ", pid))
			h.refuses(shell.LookOnly, fmt.Sprint(slow, " ", pid))
			h.works(shell.Confined, "sleep 300 & "+slow+" $!")
		}
		h.refuses(shell.Confined, fmt.Sprint("renice -n 19 -g ", pid))
		h.works(shell.Confined, "nice ionice -c 3 chrt -i 0 true")
	})
}

func TestTheGuardOnAttributesCanBeTurnedOff(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.options.Sandbox.LooseAttributes = true
		h.works(shell.Confined, "chmod 600 $ROOT/public/notes")
		h.refuses(shell.Confined, "chmod u+s $ROOT/public/notes", "rm $ROOT/public/notes", "cat $ROOT/etc/gateway.yaml")
		h.refuses(shell.LookOnly, "chmod 700 .")
	})
}

// A fence is itself such a host for a daemon that runs inside it.
func TestAHostThatInterceptsCallsRunsNothingUnguarded(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	self, err := os.ReadFile("/proc/self/exe")
	h.must(err)
	h.write("public/daemon", string(self))
	out := h.works(shell.Confined, "DAEMON_IN=$PWD $ROOT/public/daemon 'touch ran'; test ! -e ran")
	if !strings.Contains(out, "another program intercepts system calls here") {
		h.Errorf("got %s", out)
	}
}

func TestLookOnlyTypesIntoNoTerminal(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.needProgram("python3")
	h.refuses(shell.LookOnly, python("import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'a')"))
}

func BenchmarkAttributes(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	need(b, err)
	for _, work := range [][2]string{
		{"true", "true"},
		{"touch", "touch out"},
		{"install", "install -m 755 src/go.mod out"},
		{"tar x", "mkdir out && tar xf src.tar -C out"},
		{"cp -a", "cp -a src out"},
		{"git clone", "git clone -q src out"},
		{"go build", "cd hello && go build -o ../out"},
		{"venv", "python3 -m venv out"},
	} {
		for _, loose := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/guarded=%t", work[0], !loose), func(b *testing.B) {
				h := newHost(b)
				h.options.Sandbox.LooseAttributes = loose
				h.write("work/hello/go.mod", "module hello")
				h.write("work/hello/main.go", `package main; import "fmt"; func main() { fmt.Println() }`)
				h.works(shell.Confined, "cp -r "+shell.Quote(strings.TrimSpace(string(goroot)))+`/src/crypto src && chmod -R u+w src &&
					touch src/go.mod && tar cf src.tar src && cd src && git init -q && git add . &&
					git -c user.name=T -c user.email=t@example.com commit -qm all && git gc -q`, work[1])
				for b.Loop() {
					b.StopTimer()
					h.must(os.RemoveAll(h.path("work/out")))
					b.StartTimer()
					h.works(shell.Confined, work[1])
				}
			})
		}
	}
}
