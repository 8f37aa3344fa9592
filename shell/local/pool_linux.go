package local

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"gateway/shell/local/keeper"
)

const maxIdle = 4

// launcher starts jobs through keepers, and holds a few idle ones ready.
type launcher struct {
	mu     sync.Mutex
	idle   []*link
	closed bool
}

// link is the daemon's end of a keeper.
type link struct {
	cmd    *exec.Cmd
	conn   *net.UnixConn
	packet []byte

	keepReady time.Duration
	expiry    *time.Timer // while idle
}

// take returns the keeper that was used last, or nil.
func (l *launcher) take() *link {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.idle) == 0 {
		return nil
	}
	k := l.idle[len(l.idle)-1]
	l.remove(k)
	return k
}

func (l *launcher) remove(k *link) bool {
	i := slices.Index(l.idle, k)
	if i >= 0 {
		k.expiry.Stop()
		l.idle = slices.Delete(l.idle, i, i+1)
	}
	return i >= 0
}

func (l *launcher) put(k *link) {
	l.mu.Lock()
	keep := !l.closed && len(l.idle) < maxIdle
	if keep {
		l.idle = append(l.idle, k)
		k.expiry = time.AfterFunc(k.keepReady, func() { l.expire(k) })
	}
	l.mu.Unlock()
	if !keep {
		k.retire()
	}
}

func (l *launcher) expire(k *link) {
	l.mu.Lock()
	idle := l.remove(k)
	l.mu.Unlock()
	if idle {
		k.retire()
	}
}

func (l *launcher) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for k := l.take(); k != nil; k = l.take() {
		k.retire()
	}
}

func startKeeper() (*link, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a socket to the command's keeper: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "keeper"), os.NewFile(uintptr(pair[1]), "daemon")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, fmt.Errorf("open a socket to the command's keeper: %w", err)
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", // this very binary, even after an upgrade
		// A test binary that forgets to dispatch stops at the flag, and does not run its tests again.
		Args:        []string{keeper.Name, "--serve"},
		Env:         []string{"GOMAXPROCS=4"}, // with fewer, a start waits for threads that are in system calls
		Dir:         "/",
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of Ctrl-C
	}
	if err := cmd.Start(); err != nil {
		conn.Close()
		return nil, fmt.Errorf("start the command's keeper: %w", err)
	}
	return &link{cmd: cmd, conn: conn.(*net.UnixConn), packet: make([]byte, keeper.MaxReply)}, nil
}

// retire ends an idle keeper.
func (k *link) retire() {
	k.conn.Close()
	_ = k.cmd.Process.Kill()
	_ = k.cmd.Wait()
}

// dismiss lets a keeper leave in its own time, which for detached processes is theirs.
func (k *link) dismiss() {
	k.conn.Close()
	go func() { _ = k.cmd.Wait() }()
}
