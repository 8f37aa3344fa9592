package sockets

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"gateway/shell/egress"
)

// addressLimit is how long a blocking connect waits for an address when the name has others.
const addressLimit = 3 * time.Second

// connectIP connects the keeper's copy, if the address is allowed, and answers the call.
func (s *Session) connectIP(c Call, id inode, a address) {
	k, err := s.claim(id)
	if err != nil {
		c.Answer(err)
		return
	}
	var target netip.AddrPort
	if k.kind != unix.SOCK_STREAM || a.family() == unix.AF_UNSPEC {
		err = connect(k.fd, a) // only an open network has datagram sockets, and they can send anywhere as it is
	} else if target, err = s.dial(c, k, a); err == nil {
		k.done = true
	}
	if !errors.Is(err, unix.EINPROGRESS) {
		s.release(k) // first, so that the command's close is the last
		c.Answer(err)
		return
	}

	// Should this attempt fail, the command may use the socket for another, so the copy stays until we know.
	defer s.release(k)
	s.mu.Lock()
	k.dialing = true
	s.mu.Unlock()
	c.Answer(err)
	awaitOutcome(k, 0)
	state := readiness(k.fd)
	k.done = state&(unix.POLLERR|unix.POLLHUP) == 0
	s.doubtful.put(target, state != unix.POLLOUT)
}

// dial tries the addresses that a stands for, and returns the last one tried.
func (s *Session) dial(c Call, k *kept, a address) (target netip.AddrPort, err error) {
	to, err := a.ip()
	if err != nil {
		return target, err
	} else if a.family() != k.family {
		return target, unix.EAFNOSUPPORT
	}
	addrs, err := s.admit(k.ctx, to)
	if err != nil {
		return target, err
	}
	if !c.Waiting() {
		return target, unix.ECONNABORTED // killed while a person thought it over
	}
	if _, named := s.names.nameOf(to.Addr()); named && k.family == unix.AF_INET6 {
		// The command took the name for an IPv6 host, and its real address may be IPv4.
		_ = unix.SetsockoptInt(k.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	targets := s.order(k.family, addrs, to.Port())
	err = unix.ENETUNREACH
	for i := range targets {
		target = targets[i]
		err = s.attempt(k, addressOf(k.family, target, a.scope()), i < len(targets)-1)
		s.doubtful.put(target, err != nil)
		if err == nil || errors.Is(err, unix.EINPROGRESS) || k.ctx.Err() != nil {
			break
		}
	}
	return target, err
}

// admit returns the addresses that a connection may go to.
func (s *Session) admit(ctx context.Context, to netip.AddrPort) ([]netip.Addr, error) {
	q := Question{Topic: Connect, Addr: to.Addr(), Port: to.Port()}
	if q.Addr.IsUnspecified() {
		q.Addr = loopbackFor(q.Addr)
	}
	if name, ok := s.names.nameOf(q.Addr); ok {
		q.Name, q.Addr = name, netip.Addr{}
	} else if q.Addr.IsLoopback() && !s.open {
		var err error
		if q.Server, err = serverAt(netip.AddrPortFrom(q.Addr, q.Port), loopbackIndex); err != nil {
			return nil, err
		}
		if _, own := s.servers.get(q.Server); own {
			return []netip.Addr{q.Addr}, nil
		}
	}
	answer, err := s.line.ask(ctx, q)
	if s.open && errors.Is(err, errDaemonGone) && egress.Classify(q.Addr) != egress.Metadata {
		return []netip.Addr{q.Addr}, nil // a detached process outlives the daemon, and needs no verdict for this
	}
	return answer.Addrs, err
}

// order returns the addresses that a socket can reach, with the doubtful ones last. A call that
// does not block gets one attempt, so this is how a client's next try reaches a name's next address.
func (s *Session) order(family int, addrs []netip.Addr, port uint16) []netip.AddrPort {
	var sound, doubtful []netip.AddrPort
	for _, addr := range addrs {
		target := netip.AddrPortFrom(addr, port)
		switch doubted, _ := s.doubtful.get(target); {
		case family == unix.AF_INET && !addr.Is4():
		case doubted:
			doubtful = append(doubtful, target)
		default:
			sound = append(sound, target)
		}
	}
	return slices.Concat(sound, doubtful)
}

// attempt connects as the command's own call would, but waits without taking up a thread.
func (s *Session) attempt(k *kept, to address, hasOthers bool) error {
	// Called again, connect reports how the first call has fared.
	step := func() error {
		return s.mayBlock(func() error { return withoutBlocking(k.fd, func() error { return connect(k.fd, to) }) })
	}
	err := step()
	if errors.Is(err, unix.EINPROGRESS) {
		err = step() // on loopback, it is over already
	}
	if !errors.Is(err, unix.EALREADY) {
		return err
	}
	if !blocks(k.fd) {
		return unix.EINPROGRESS
	}

	var limit time.Duration
	if timeout, err := unix.GetsockoptTimeval(k.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO); err == nil {
		limit = time.Duration(timeout.Nano())
	}
	givesUp := hasOthers && (limit == 0 || limit > addressLimit)
	if givesUp {
		limit = addressLimit
	}
	awaitOutcome(k, limit)
	switch err = step(); {
	case !errors.Is(err, unix.EALREADY):
		return err
	case givesUp:
		_ = connect(k.fd, nowhere())
		return unix.ETIMEDOUT
	default:
		return unix.EINPROGRESS
	}
}

// awaitOutcome returns when k has connected, has failed to or is abandoned, or after a limit other than 0.
func awaitOutcome(k *kept, limit time.Duration) {
	// Go's poller takes only what does not block, and the socket's mode is the command's, which may
	// be running again. So the poller gets an epoll set that holds the socket.
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(set, true) // it cannot fail on a new descriptor
	file := os.NewFile(uintptr(set), "epoll")
	defer file.Close()
	if unix.EpollCtl(set, unix.EPOLL_CTL_ADD, k.fd, &unix.EpollEvent{Events: unix.EPOLLOUT}) != nil {
		return
	}
	if limit > 0 {
		_ = file.SetReadDeadline(time.Now().Add(limit))
	}
	defer context.AfterFunc(k.ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { return readiness(k.fd) != 0 })
	}
}

func blocks(fd int) bool {
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return flags&unix.O_NONBLOCK == 0
}

// withoutBlocking changes a mode that the command's descriptor shares, and puts it back.
// Use it only before the command's call is answered, or the command can see the change.
func withoutBlocking(fd int, do func() error) error {
	if blocks(fd) {
		_ = unix.SetNonblock(fd, true)
		defer func() { _ = unix.SetNonblock(fd, false) }()
	}
	return do()
}
