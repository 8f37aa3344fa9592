package sockets

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// TypeMask parts a socket's type from its flags.
	TypeMask = 0xf

	// maxSockets bounds each of these: the copies kept, the sockets for look-ups, and the calls in progress.
	maxSockets = 2048
	// maxThreads bounds the system calls that a command could make block.
	maxThreads = 16
)

// Call is a system call whose thread waits for the keeper. It must get one
// Answer, Proceed or successful Return.
type Call interface {
	Number() uint32
	Arg(i int) uint64
	Thread() int
	// Waiting reports whether the thread is still there.
	Waiting() bool

	Read(at uint64, into []byte) error
	Write(at uint64, data []byte) error
	// OpenSocket returns an O_PATH descriptor for a socket file that is either
	// listed in the settings, or lies where the command may write.
	OpenSocket(name string) (fd int, listed bool, err error)
	// Replace puts a copy of fd in the place of one of the caller's descriptors, with that one's flags.
	Replace(target int32, fd int) error

	// Answer ends the call with 0 or an errno.
	Answer(err error)
	// Return ends it with a new descriptor, which is a copy of fd.
	Return(fd int, closeOnExec bool) error
	// Proceed lets the kernel carry it out, with whatever its arguments are by then.
	Proceed()
}

// Session serves the socket calls of one command.
type Session struct {
	open bool // the network is open: only metadata services are refused
	line *line

	ctx     context.Context //nolint:containedctx // it is the command's life
	cancel  context.CancelFunc
	work    sync.WaitGroup
	calls   chan struct{} // a place for each call in progress
	threads chan struct{}

	refusals  atomic.Uint32
	names     names
	listening recent[inode, bool]
	servers   recent[Server, bool]         // the command's own
	doubtful  recent[netip.AddrPort, bool] // the last connection to it failed, or is not yet made

	mu        sync.Mutex
	kept      map[inode]*kept
	sweepAt   int
	resolvers map[inode]*resolver
}

// New returns a session, and the daemon's end of the line on which it asks its questions.
func New(open bool) (*Session, int, error) {
	line, far, err := newLine()
	if err != nil {
		return nil, 0, err
	}
	s := &Session{
		open: open, line: line, calls: make(chan struct{}, maxSockets), threads: make(chan struct{}, maxThreads),
		kept: map[inode]*kept{}, sweepAt: firstSweep, resolvers: map[inode]*resolver{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, far, nil
}

// Close fails the calls that wait, and lets go of everything. Later calls fail too.
// A command can make it slow, as by leaving a socket that lingers.
func (s *Session) Close() {
	s.cancel()
	s.line.file.Close()
	s.mu.Lock()
	for _, k := range s.kept {
		_ = unix.Shutdown(k.fd, unix.SHUT_RDWR) // frees a thread that is stuck in connect
		s.abandon(k)
	}
	for _, r := range s.resolvers {
		_ = r.file.SetDeadline(time.Now())
	}
	s.mu.Unlock()
	s.work.Wait()
}

// Refusals returns what the command has been refused so far.
func (s *Session) Refusals() Refusals { return Refusals(s.refusals.Load()) }

func (s *Session) refuse(what Refusals) error {
	s.refusals.Or(uint32(what))
	return unix.EACCES
}

// Serve takes one call, and returns without waiting for anybody. It must always
// be called from one thread, which has no more rights than the command.
func (s *Session) Serve(c Call) {
	switch c.Number() {
	case unix.SYS_SOCKET:
		if err := s.socket(c); err != nil {
			c.Answer(err)
		}
	case unix.SYS_BIND:
		s.bind(c)
	case unix.SYS_CONNECT:
		s.connect(c)
	case unix.SYS_LISTEN:
		if id, err := s.socketOf(c); err != nil {
			c.Answer(err)
		} else {
			s.later(c, func() { c.Answer(s.listen(id, int(int32(c.Arg(1))))) })
		}
	default:
		s.imitateUDP(c)
	}
}

// later runs what may have to wait, and must answer c, on a goroutine of its own.
func (s *Session) later(c Call, serve func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || len(s.calls) == cap(s.calls) {
		c.Answer(unix.ENOBUFS)
		return
	}
	s.calls <- struct{}{}
	s.work.Go(func() {
		defer func() { <-s.calls }()
		serve()
	})
}

// mayBlock runs a system call that should be quick, but that a command can draw out.
func (s *Session) mayBlock(call func() error) error {
	s.threads <- struct{}{}
	defer func() { <-s.threads }()
	return call()
}

// socket makes an IP socket. The filter lets the command make its other kinds itself.
func (s *Session) socket(c Call) error {
	family, flags, protocol := int(int32(c.Arg(0))), int(int32(c.Arg(1))), int(int32(c.Arg(2)))
	kind := flags & TypeMask
	switch {
	case kind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP):
	case kind != unix.SOCK_DGRAM && kind != unix.SOCK_RAW:
		return unix.EPROTONOSUPPORT // such as MPTCP, which adds addresses of its own to a connection
	case s.open:
	case kind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP):
		return s.newResolver(c, family, flags)
	default:
		return s.refuse(RefusedDatagram)
	}
	k, err := s.keep(family, flags, protocol)
	if err != nil {
		return err
	}
	err = c.Return(k.fd, flags&unix.SOCK_CLOEXEC != 0)
	k.done = err != nil
	s.release(k)
	return err
}

// bind proceeds in the end, since a bound socket takes no connection until it listens.
func (s *Session) bind(c Call) {
	id, err := inodeOf(c)
	if err != nil {
		c.Proceed()
		return
	}
	if s.resolver(id) != nil {
		c.Answer(nil)
		return
	}
	if a, err := readAddress(c, c.Arg(1), c.Arg(2)); err == nil {
		if to, err := a.ip(); err == nil {
			s.freePort(to.Port(), id)
		} else if a.family() == unix.AF_UNIX {
			s.adoptUnix(c, id)
		}
	}
	c.Proceed()
}

// socketOf is [inodeOf] for a call that fails without it.
func (s *Session) socketOf(c Call) (inode, error) {
	id, err := inodeOf(c)
	if errors.Is(err, unix.EACCES) {
		err = s.refuse(RefusedUnseen)
	}
	return id, err
}

// connect never proceeds.
func (s *Session) connect(c Call) {
	id, err := s.socketOf(c)
	if err != nil {
		c.Answer(err)
		return
	}
	a, err := readAddress(c, c.Arg(1), c.Arg(2))
	switch r := s.resolver(id); {
	case err != nil:
		c.Answer(err)
	case r != nil:
		c.Answer(s.aim(r, a))
	case a.family() == unix.AF_NETLINK:
		c.Answer(nil) // such a socket talks to the kernel as it is
	case a.family() == unix.AF_UNIX:
		s.connectUnix(c, a)
	default:
		s.later(c, func() { s.connectIP(c, id, a) })
	}
}
