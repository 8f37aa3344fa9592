package sockets

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A server whose queue is full gives no sign when it has room again, so a connection tries for a while.
const (
	fullQueuePause = 5 * time.Millisecond
	fullQueueTries = 1000
)

const nscdSocket = "/var/run/nscd/socket"

// adoptUnix swaps a Unix socket that is about to be bound for one that the keeper can make listen.
// Landlock then judges the path. If the swap fails, so will listen.
func (s *Session) adoptUnix(c Call, id inode) {
	s.mu.Lock()
	_, adopted := s.kept[id]
	s.mu.Unlock()
	if _, listens := s.listening.get(id); adopted || listens {
		return
	}
	if k, err := s.keep(unix.AF_UNIX, unix.SOCK_STREAM, 0); err == nil {
		k.done = c.Replace(int32(c.Arg(0)), k.fd) != nil
		s.release(k)
	}
}

// listenUnix refuses an abstract name, which no file mode guards and which another program may be expected under.
func listenUnix(fd, backlog int) error {
	name, _ := unix.Getsockname(fd)
	if bound, ok := name.(*unix.SockaddrUnix); !ok || bound.Name == "" || strings.HasPrefix(bound.Name, "@") {
		return unix.EACCES
	}
	return unix.Listen(fd, backlog)
}

func (s *Session) connectUnix(c Call, a address) {
	path, _, _ := bytes.Cut(a[2:], []byte{0})
	name := string(path)
	switch {
	case name == "": // an abstract name
		c.Answer(unix.EACCES)
	// Nearly every program looks for nscd's socket, so a missing one is settled on the spot.
	case name == nscdSocket && errors.Is(unix.Access(name, unix.F_OK), unix.ENOENT):
		c.Answer(unix.ENOENT)
	default:
		s.later(c, func() { c.Answer(s.swapForConnection(c, name)) })
	}
}

// swapForConnection swaps the caller's socket for a connection to a listed socket, or to its own server. The
// command gets the connection only after the server is known, as a file's place says nothing of who is behind it.
func (s *Session) swapForConnection(c Call, name string) error {
	var file int
	var listed bool
	if err := s.mayBlock(func() (err error) {
		file, listed, err = c.OpenSocket(name)
		return err
	}); err != nil {
		return err
	}
	defer unix.Close(file)

	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(conn)
	to := &unix.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(file)}
	err = unix.Connect(conn, to)
	for try := 0; errors.Is(err, unix.EAGAIN) && try < fullQueueTries && s.ctx.Err() == nil; try++ {
		time.Sleep(fullQueuePause)
		err = unix.Connect(conn, to)
	}
	if err == nil && !listed {
		err = s.mayUse(conn)
	}
	if err != nil {
		return err
	}
	return c.Replace(int32(c.Arg(0)), conn)
}

// mayUse goes by who made the server listen, which the kernel records. For a command's server, that is its keeper.
func (s *Session) mayUse(conn int) error {
	peer, err := unix.GetsockoptUcred(conn, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Pid) == os.Getpid() {
		return err
	}
	_, err = s.line.ask(s.ctx, Question{Topic: Share, Server: Server{Keeper: int(peer.Pid)}})
	return err
}
