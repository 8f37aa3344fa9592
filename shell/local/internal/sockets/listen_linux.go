package sockets

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// loopbackIndex is the number of lo in every network namespace.
const loopbackIndex = 1

// listen makes the keeper's copy listen, and notes it as the command's own server.
func (s *Session) listen(id inode, backlog int) error {
	k, err := s.claim(id)
	if err != nil {
		if _, again := s.listening.get(id); again {
			return nil // it would only change the length of the queue
		}
		return unix.EINVAL
	}
	defer s.release(k)

	var server Server
	switch {
	case k.family == unix.AF_UNIX:
		server.Keeper, err = os.Getpid(), listenUnix(k.fd, backlog)
	case s.open:
		err = unix.Listen(k.fd, backlog)
	default:
		server, err = s.listenOnLoopback(k.fd, backlog)
	}
	if err != nil {
		return err
	}
	k.done = true
	s.listening.put(id, true)
	if server != (Server{}) {
		_, _ = s.line.ask(k.ctx, Question{Topic: Serving, Server: server}) // without the daemon, it is only not shared
	}
	return nil
}

// listenOnLoopback pins the socket to lo, so that 0.0.0.0 means this host alone.
// Only a capability could undo that.
func (s *Session) listenOnLoopback(fd, backlog int) (Server, error) {
	if addr := localAddress(fd).Addr(); !addr.IsLoopback() && !addr.IsUnspecified() {
		return Server{}, s.refuse(RefusedListen)
	}
	if pinned, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX); pinned != loopbackIndex {
		if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopbackIndex); err != nil {
			return Server{}, err
		}
	}
	cookie, err := unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_COOKIE)
	if err != nil {
		return Server{}, err
	}
	server := Server{Cookie: cookie}
	s.servers.put(server, true)
	if s.sharesPort(fd, loopbackIndex) {
		return Server{}, unix.EADDRINUSE
	}
	if err := unix.Listen(fd, backlog); err != nil {
		return Server{}, err
	}
	// Again, in case the command bound the socket meanwhile. With no interface, the search passes over our own.
	if s.sharesPort(fd, 0) {
		_ = unix.Shutdown(fd, unix.SHUT_RDWR)
		return Server{}, unix.EADDRINUSE
	}
	return server, nil
}

// sharesPort reports whether fd would take another program's connections, as SO_REUSEPORT lets one user's sockets do.
func (s *Session) sharesPort(fd int, device uint32) bool {
	local := localAddress(fd)
	addrs := []netip.Addr{local.Addr()}
	if local.Addr().IsUnspecified() {
		addrs[0] = loopbackFor(local.Addr())
		if only, err := unix.GetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY); err == nil && only == 0 {
			addrs = append(addrs, loopbackFor(netip.IPv4Unspecified()))
		}
	}
	for _, addr := range addrs {
		server, err := serverAt(netip.AddrPortFrom(addr, local.Port()), device)
		if _, own := s.servers.get(server); err != nil || server != (Server{}) && !own {
			return true
		}
	}
	return false
}

// The kernel's struct inet_diag_sockid, and the starts of the messages that hold it.
type (
	diagSocket struct {
		port, _ [2]byte
		addr, _ [16]byte
		device  uint32
		cookie  [2]uint32
	}
	diagRequest struct {
		header                 unix.NlMsghdr
		family, protocol, _, _ uint8
		states                 uint32
		socket                 diagSocket
	}
	diagReply struct {
		header unix.NlMsghdr
		errno  int32 // in an error; else a family and a state
		socket diagSocket
	}
)

// serverAt returns the socket that the kernel would hand a connection to, or zero if there is none.
func serverAt(at netip.AddrPort, device uint32) (Server, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return Server{}, err
	}
	defer unix.Close(fd)

	const all = ^uint32(0)
	request := diagRequest{family: unix.AF_INET6, protocol: unix.IPPROTO_TCP, states: all}
	request.header = unix.NlMsghdr{Len: uint32(unsafe.Sizeof(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.socket = diagSocket{device: device, cookie: [2]uint32{all, all}}
	if at.Addr().Is4() {
		request.family = unix.AF_INET
	}
	copy(request.socket.addr[:], at.Addr().AsSlice())
	binary.BigEndian.PutUint16(request.socket.port[:], at.Port())
	if _, err := unix.Write(fd, bytesOf(&request)); err != nil {
		return Server{}, err
	}
	var reply diagReply
	if _, from, err := unix.Recvfrom(fd, bytesOf(&reply), unix.MSG_DONTWAIT); err != nil {
		return Server{}, err
	} else if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
		return Server{}, unix.EACCES
	}
	switch err := unix.Errno(-reply.errno); {
	case reply.header.Type == unix.SOCK_DIAG_BY_FAMILY:
		return Server{Cookie: uint64(reply.socket.cookie[1])<<32 | uint64(reply.socket.cookie[0])}, nil
	case errors.Is(err, unix.ENOENT):
		return Server{}, nil
	default:
		return Server{}, err
	}
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
