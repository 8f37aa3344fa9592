package sockets

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// firstSweep is how many copies may gather before those that the command has closed are looked for.
const firstSweep = 256

// inode identifies a socket, under whatever descriptor.
type inode uint64

// kept is the keeper's copy of a socket that has yet to connect or listen. The other
// way to reach a caller's socket, pidfd_getfd, is refused by Docker's default profile.
type kept struct {
	id           inode
	fd           int
	family, kind int

	ctx     context.Context //nolint:containedctx // ends when the command has let go of the socket
	cancel  context.CancelFunc
	busy    chan struct{} // not nil while a call has claimed it, and closed on release
	dialing bool          // the claim has outlasted its call

	done bool // set by the call that has claimed it: the copy is of no more use
}

// keep makes a socket, which it returns claimed.
func (s *Session) keep(family, flags, protocol int) (*kept, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.kept) >= s.sweepAt {
		s.sweep()
	}
	if s.ctx.Err() != nil || len(s.kept) >= maxSockets {
		return nil, unix.ENOBUFS
	}
	fd, err := unix.Socket(family, flags|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	k := &kept{id: inodeOfOurs(fd), fd: fd, family: family, kind: flags & TypeMask, busy: make(chan struct{})}
	k.ctx, k.cancel = context.WithCancel(s.ctx)
	s.kept[k.id] = k
	return k, nil
}

// claim reserves a copy for one call. It fails with EISCONN if there is none.
func (s *Session) claim(id inode) (*kept, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		k := s.kept[id]
		switch {
		case k == nil:
			return nil, unix.EISCONN
		case k.busy == nil:
			k.busy = make(chan struct{})
			return k, nil
		case !k.dialing || readiness(k.fd) == 0:
			return nil, unix.EALREADY
		}
		// The command has seen the outcome of its last connect a moment before we did.
		busy := k.busy
		s.mu.Unlock()
		<-busy
		s.mu.Lock()
	}
}

func (s *Session) release(k *kept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(k.busy)
	k.busy, k.dialing = nil, false
	if k.done || k.ctx.Err() != nil {
		s.abandon(k)
	}
}

// abandon closes a copy, or has the call that claimed it do so. The caller holds s.mu.
func (s *Session) abandon(k *kept) {
	k.cancel()
	if k.busy == nil {
		unix.Close(k.fd)
		delete(s.kept, k.id)
	}
}

// freePort makes sure that no copy holds a port that the command has given up,
// as it does when it looks for a free one.
func (s *Session) freePort(port uint16, wanting inode) {
	if port == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, k := range s.kept {
		if id != wanting && localAddress(k.fd).Port() == port {
			s.sweep()
			return
		}
	}
}

// sweep abandons the copies of sockets that none of the command's processes holds.
// One that it overlooks can no longer connect, so a mistake opens nothing. The caller holds s.mu.
func (s *Session) sweep() {
	held := map[inode]bool{}
	for _, p := range proctree.Descendants() {
		entries, _ := os.ReadDir(proctree.Path(p.ID, "fd"))
		for _, entry := range entries {
			if id, err := inodeAt(p.ID, entry.Name()); err == nil && s.kept[id] != nil {
				held[id] = true
			}
		}
	}
	for id, k := range s.kept {
		if !held[id] {
			s.abandon(k)
		}
	}
	s.sweepAt = min(max(firstSweep, 2*len(held)), maxSockets)
}

// inodeOf returns the socket in a call's first argument. The command can swap that
// at any time, so the answer only picks among the keeper's own copies.
func inodeOf(c Call) (inode, error) { return inodeAt(c.Thread(), strconv.Itoa(int(int32(c.Arg(0))))) }

func inodeAt(thread int, fd string) (inode, error) {
	var buffer [32]byte
	size, err := unix.Readlink(proctree.Path(thread, "fd/"+fd), buffer[:])
	if errors.Is(err, unix.ENOENT) {
		return 0, unix.EBADF
	} else if err != nil {
		return 0, err
	}
	number, isSocket := strings.CutPrefix(string(buffer[:size]), "socket:[")
	id, err := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
	if !isSocket || err != nil {
		return 0, unix.ENOTSOCK
	}
	return inode(id), nil
}

func inodeOfOurs(fd int) inode {
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st) // it cannot fail on a new socket
	return inode(st.Ino)
}

// readiness is 0 while a socket is connecting, and POLLOUT alone once it is connected.
func readiness(fd int) int16 {
	for {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		if _, err := unix.Poll(ready, 0); !errors.Is(err, unix.EINTR) {
			return ready[0].Revents
		}
	}
}
