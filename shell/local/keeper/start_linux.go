package keeper

import (
	"bytes"
	"encoding/json"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/fence"
	"gateway/shell/local/internal/sockets"
)

const closeLimit = time.Second

// process is a program that has started.
type process struct {
	pid   int
	pipes []int // their far ends, in the order of [Started]

	sockets *sockets.Session // nil if it makes its own socket calls
}

// start starts a program with pipes for its errors and its input. Its output
// joins the errors, unless [Request.Duplex] asks for a third.
func (k *keeper) start(r Request) (p process, err error) {
	streams := []int{unix.Stderr, unix.Stdin}
	if r.Duplex {
		streams = append(streams, unix.Stdout)
	}
	files := make([]uintptr, 3)
	defer func() {
		if err != nil {
			p.closeSockets()
			closeAll(p.pipes)
		}
	}()
	for _, stream := range streams {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return p, fmt.Errorf("open a pipe for %s: %w", r.Path, err)
		}
		far, near := ends[0], ends[1]
		if stream == unix.Stdin {
			far, near = near, far
		}
		defer unix.Close(near)
		_ = unix.SetNonblock(far, true) // it cannot fail on a new pipe
		p.pipes, files[stream] = append(p.pipes, far), uintptr(near)
		if stream == unix.Stderr {
			files[unix.Stdout] = uintptr(near)
		}
	}

	fork := func() {
		p.pid, err = syscall.ForkExec(string(r.Path), texts(r.Argv), &syscall.ProcAttr{
			Dir: string(r.Dir), Env: texts(r.Env), Files: files,
			Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
		})
	}
	if r.Policy == nil {
		fork()
	} else if err := k.confine(&p, r.Policy); err != nil {
		return p, fmt.Errorf("cannot confine the command: %w", err)
	} else {
		k.fence.Do(fork)
	}
	if err != nil {
		return p, fmt.Errorf("start %s in %s: %w", r.Path, r.Dir, err)
	}
	return p, nil
}

// confine makes a fence ready for p.
func (k *keeper) confine(p *process, policy []byte) error {
	if err := k.refreshFence(policy); err != nil {
		return err
	}
	session, line, err := k.fence.Attend()
	if session != nil {
		p.sockets, p.pipes = session, append(p.pipes, line)
	}
	return err
}

// closeSockets reports false if something of the command's is stuck in the keeper, which must then take no other.
func (p process) closeSockets() bool {
	if p.sockets == nil {
		return true
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		p.sockets.Close()
	}()
	select {
	case <-done:
		return true
	case <-time.After(closeLimit):
		return false
	}
}

// refreshFence keeps the last fence while it fits. Commands that share one
// never meet, as each has ended entirely before the next starts.
func (k *keeper) refreshFence(encoded []byte) (err error) {
	if k.fence != nil {
		if bytes.Equal(encoded, k.policy) && !k.fence.Stale() {
			return nil
		}
		k.fence.Close()
		k.fence = nil
	}
	var policy fence.Policy
	if err := json.Unmarshal(encoded, &policy); err != nil {
		return err
	}
	k.policy = encoded
	k.fence, err = fence.New(policy)
	return err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

func texts(list [][]byte) []string {
	out := make([]string, len(list))
	for i, b := range list {
		out[i] = string(b)
	}
	return out
}
