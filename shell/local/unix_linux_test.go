package local

import (
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/config"
	"gateway/shell"
)

func TestItsOwnUnixSocketsWork(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.options.Sandbox.Network = config.NetworkOff
		got := h.works(shell.Confined, python(prelude+`
for name in os.environ["TMPDIR"] + "/own", "in-the-workspace":
    server, client = create_server(name, family=AF_UNIX), stream(AF_UNIX)
    client.settimeout(9)
    client.connect(name)
    client.send(b"heard")
    print(server.accept()[0].recv(9).decode(), os.get_blocking(client.fileno()), client.get_inheritable())
    server.close()
    print(attempt(stream(AF_UNIX).connect, name))
for name in "\0" + os.environ["ROOT"], os.environ["ROOT"] + "/outside":
    print(attempt(lambda: create_server(name, family=AF_UNIX)))`))
		if want := strings.Repeat("heard False False\nECONNREFUSED\n", 2) + "EACCES\nEACCES"; got != want {
			h.Errorf("got %q, want %q", got, want)
		}
	})
}

// Another program's socket may lie where the command can write, and so be moved to any such place.
func TestOtherUnixSocketsStayClosedWhereverTheyLie(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.must(os.MkdirAll(h.path("work"), 0o700))
		h.greet("work/a")
		h.greet("b")
		abstract, err := net.Listen("unix", "@"+h.root)
		h.must(err)
		defer abstract.Close()
		got := h.works(shell.Confined, "ln a $TMPDIR/hard && ln -s $ROOT/b $TMPDIR/soft && "+python(prelude+`
own = create_server("own", family=AF_UNIX)
os.rename("a", "own")
for name in "own", os.environ["TMPDIR"] + "/hard", os.environ["TMPDIR"] + "/soft", "\0" + os.environ["ROOT"]:
    s = stream(AF_UNIX)
    print(attempt(s.connect, name), attempt(s.getpeername))`))
		if want := strings.TrimSpace(strings.Repeat("EACCES ENOTCONN\n", 4)); got != want {
			h.Errorf("got %q, want %q", got, want)
		}
	})
}

// A process may have one seccomp listener above it, so the test takes that place and runs again beneath it.
func TestWhereCallsCannotBeIntercepted(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	if os.Getenv("LISTENER_TAKEN") == "" {
		h.must(CannotIntercept())
		failure := make(chan error)
		var out strings.Builder
		go func() { failure <- runBeneathListener(t, &out) }()
		if err := <-failure; err != nil {
			t.Errorf("%v: %s", err, &out)
		}
		return
	}
	if err := CannotIntercept(); err == nil || !strings.Contains(err.Error(), "another program intercepts") {
		t.Errorf("the probe said %v", err)
	}
	fetch := h.fetch()
	for mode, works := range map[config.Network]bool{config.NetworkOpen: true, config.NetworkAsk: false} {
		h := newHost(t)
		h.options.Sandbox = config.Sandbox{Network: mode, Hosts: []string{"localhost"}, LooseAttributes: true}
		if exit, out := h.run(shell.Command{Script: fetch}); (exit.Code == 0) != works {
			t.Errorf("network: %s: got %+v: %s", mode, exit, out)
		}
	}
}

// runBeneathListener uses up the calling goroutine's thread.
func runBeneathListener(t *testing.T, out io.Writer) error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
	if errno != 0 {
		return errno
	}
	defer syscall.Close(int(fd))
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "LISTENER_TAKEN=1"), out, out
	return cmd.Run()
}
