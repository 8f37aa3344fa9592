package sockets

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

const (
	dnsPort = 53
	// maxQuery has room for a header and the longest name. The rest of a query is not read.
	maxQuery = 512
)

// resolver is what a command gets for a UDP socket: half of a Unix pair, which
// the kernel will send nowhere but to the keeper's half.
type resolver struct {
	file   *os.File
	family int
	// What the command is told of its socket. Only the thread that serves calls uses these.
	local netip.AddrPort
	peer  address
}

func (s *Session) newResolver(c Call, family, flags int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || len(s.resolvers) >= maxSockets {
		return unix.ENOBUFS
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	theirs, id := pair[1], inodeOfOurs(pair[1])
	defer unix.Close(theirs)
	_ = unix.SetNonblock(theirs, flags&unix.SOCK_NONBLOCK != 0)

	r := &resolver{file: os.NewFile(uintptr(pair[0]), "resolver"), family: family}
	r.local = netip.AddrPortFrom(netip.IPv6Unspecified(), 0)
	if family == unix.AF_INET {
		r.local = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	s.resolvers[id] = r
	s.work.Go(func() {
		s.answerQueries(r.file)
		_ = s.mayBlock(r.file.Close)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.resolvers, id)
	})
	return c.Return(theirs, flags&unix.SOCK_CLOEXEC != 0)
}

// answerQueries returns when the command has closed its half.
func (s *Session) answerQueries(file *os.File) {
	raw, err := file.SyscallConn()
	query := make([]byte, maxQuery)
	for size := 0; err == nil; {
		// A read discards any descriptor that came with the packet, and to close one can block.
		err = raw.Read(func(fd uintptr) bool {
			return !errors.Is(s.mayBlock(func() (err error) {
				size, err = unix.Read(int(fd), query)
				return err
			}), unix.EAGAIN)
		})
		if err != nil || size <= 0 {
			return
		}
		reply, refused := s.names.reply(query[:size])
		s.refusals.Or(uint32(refused))
		if reply != nil {
			_, err = file.Write(reply)
		}
	}
}

func (s *Session) resolver(id inode) *resolver {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resolvers[id]
}

// aim stands for connect. Programs use that to learn their own address, and to sort a name's addresses.
func (s *Session) aim(r *resolver, a address) error {
	if a.family() == unix.AF_UNSPEC {
		r.peer = nil
		return nil
	}
	to, err := a.ip()
	if err != nil {
		return err
	} else if r.family == unix.AF_INET && a.family() != unix.AF_INET {
		return unix.EAFNOSUPPORT
	}
	local := netip.AddrPortFrom(loopbackFor(to.Addr()), dnsPort)
	_, standsIn := s.names.nameOf(to.Addr())
	if isNameServer := to.Port() == dnsPort && !to.Addr().IsLoopback(); !standsIn && !isNameServer {
		if local, err = sourceFor(r.family, a); err != nil {
			return err
		}
	}
	r.local, r.peer = local, a
	return nil
}

// sourceFor asks the routing table which address of this host leads to a. It sends nothing.
func sourceFor(family int, a address) (netip.AddrPort, error) {
	fd, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer unix.Close(fd)
	err = connect(fd, a)
	return localAddress(fd), err
}

// imitateUDP serves the calls by which a DNS client would notice that its socket is not
// UDP. Nothing rests on them, so on any other socket they proceed.
func (s *Session) imitateUDP(c Call) {
	r := s.resolverOf(c)
	if r == nil {
		c.Proceed()
		return
	}
	switch c.Number() {
	case unix.SYS_SETSOCKOPT:
		c.Answer(nil)
	case unix.SYS_GETSOCKNAME:
		c.Answer(writeAddress(c, addressOf(r.family, r.local, 0), c.Arg(1), c.Arg(2)))
	case unix.SYS_GETPEERNAME:
		c.Answer(writeAddress(c, r.peer, c.Arg(1), c.Arg(2)))
	case unix.SYS_SENDTO:
		a, err := readAddress(c, c.Arg(4), c.Arg(5))
		if err != nil {
			c.Answer(err)
		} else if to, _ := a.ip(); to.Port() != dnsPort {
			c.Answer(s.refuse(RefusedDatagram)) // kinder than to lose the packet
		} else {
			r.peer = a
			c.Proceed()
		}
	// musl and c-ares check who sent a reply. The kernel leaves that buffer alone, so it is filled beforehand.
	case unix.SYS_RECVFROM:
		_ = fill(c, r.peer, c.Arg(4), c.Arg(5))
		c.Proceed()
	case unix.SYS_RECVMSG:
		var name uint64 // struct msghdr starts with a pointer to the buffer, and its size
		if c.Read(c.Arg(1), bytesOf(&name)) == nil && name != 0 {
			_ = fill(c, r.peer, name, c.Arg(1)+8)
		}
		c.Proceed()
	default:
		c.Answer(unix.ENOSYS)
	}
}

// resolverOf spares the look into /proc while no look-up is under way.
func (s *Session) resolverOf(c Call) *resolver {
	s.mu.Lock()
	none := len(s.resolvers) == 0
	s.mu.Unlock()
	if none {
		return nil
	}
	id, _ := inodeOf(c)
	return s.resolver(id)
}

// writeAddress gives a caller an address as the kernel does: as much as it has room for, and the whole size.
func writeAddress(c Call, a address, at, sizeAt uint64) error {
	if err := fill(c, a, at, sizeAt); err != nil {
		return err
	}
	return c.Write(sizeAt, binary.NativeEndian.AppendUint32(nil, uint32(len(a))))
}

func fill(c Call, a address, at, sizeAt uint64) error {
	if a == nil {
		return unix.ENOTCONN
	}
	var room uint32
	if err := c.Read(sizeAt, bytesOf(&room)); err != nil {
		return err
	}
	return c.Write(at, a[:min(len(a), int(room))])
}
