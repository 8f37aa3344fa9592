package fence

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/sockets"
)

// sockets leaves to the broker each call that could give a socket a peer, or let it take one.
// Package sockets has the other half.
func (f filter) sockets() code {
	denied := refuse(unix.EACCES)
	var local, ip, others code
	if !f.LookOnly {
		// For ip and ss. In the other protocols, only a capability lets a socket send to another program.
		local = is(unix.AF_NETLINK, arg(2), is(unix.NETLINK_USERSOCK, denied), allow())
	}
	switch {
	case f.intercepts:
		// Such a socket reaches nothing until it connects or listens.
		local = append(local, is(unix.AF_UNIX, arg(1), mask(sockets.TypeMask), is(unix.SOCK_STREAM, allow()), denied)...)
		others = among([]uint32{unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_BIND}, askBroker())
		// A program that forbade tracing, as ssh-agent does, would hide its arguments from the broker too.
		// It is told that it has. Landlock still keeps other commands from tracing it.
		others = append(others, call(unix.SYS_PRCTL, arg(0), is(unix.PR_SET_DUMPABLE, verdict(unix.SECCOMP_RET_ERRNO)))...)
		if f.Network {
			ip = among([]uint32{unix.AF_INET, unix.AF_INET6}, askBroker())
			others = append(others, f.detours()...)
		}
	case f.Network && f.OpenNetwork:
		ip = among([]uint32{unix.AF_INET, unix.AF_INET6}, allow())
	}
	return slices.Concat(
		call(unix.SYS_SOCKET, arg(0), local, ip, denied),
		// Half of a datagram pair could send to any address.
		call(unix.SYS_SOCKETPAIR, arg(0), isNot(unix.AF_UNIX, denied),
			arg(1), mask(sockets.TypeMask), among([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow()), denied),
		others,
	)
}

// detours refuses the ways to connect without connect, or to send packets by way of another host.
// It also picks out the calls by which a DNS client would notice that its socket is not UDP.
func (f filter) detours() code {
	unsupported := refuse(unix.EOPNOTSUPP) // as when the host has Fast Open switched off
	fastOpen := func(i uint32) code { return slices.Concat(arg(i), has(unix.MSG_FASTOPEN, unsupported)) }
	imitate, device := askBroker(), among([]uint32{unix.SO_BINDTODEVICE, unix.SO_BINDTOIFINDEX}, refuse(unix.EPERM))
	if f.OpenNetwork {
		imitate, device = allow(), nil
	}
	return slices.Concat(
		call(unix.SYS_SENDTO, fastOpen(3), arg(4), isNot(0, imitate)),
		call(unix.SYS_SENDMSG, fastOpen(2)),
		call(unix.SYS_SENDMMSG, fastOpen(3)),
		call(unix.SYS_SETSOCKOPT, arg(1),
			is(unix.SOL_SOCKET, arg(2), device, allow()),
			is(unix.IPPROTO_TCP, arg(2), is(unix.TCP_FASTOPEN_CONNECT, unsupported), allow()),
			is(unix.IPPROTO_IP, arg(2), is(unix.IP_OPTIONS, refuse(unix.EPERM)), imitate),
			is(unix.IPPROTO_IPV6, arg(2),
				among([]uint32{unix.IPV6_RTHDR, unix.IPV6_2292RTHDR, unix.IPV6_2292PKTOPTIONS}, refuse(unix.EPERM)), imitate),
		),
		call(unix.SYS_RECVFROM, arg(4), isNot(0, imitate)),
		among([]uint32{unix.SYS_RECVMSG, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME}, imitate),
	)
}

// isSocketCall reports whether number is one that [filter.sockets] may leave to the broker.
func isSocketCall(number uint32) bool {
	switch number {
	case unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_BIND, unix.SYS_SETSOCKOPT,
		unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
		return true
	}
	return false
}

// Attend has a new session serve the socket calls of the next command. It returns what
// [sockets.New] does, or no session if this fence leaves no such calls to the keeper.
func (f *Fence) Attend() (session *sockets.Session, line int, err error) {
	if !f.filter.intercepts {
		return nil, 0, nil
	}
	session, line, err = sockets.New(f.filter.OpenNetwork)
	f.session.Store(session)
	return session, line, err
}

// CannotIntercept returns why a keeper cannot serve a command's calls on this host, or nil if it can.
func CannotIntercept() error {
	if tracingForbidden() {
		return errors.New("kernel.yama.ptrace_scope is above 1")
	}
	result := make(chan error)
	go tryListener(result)
	return <-result
}

// tryListener uses up a thread, other than the main one.
func tryListener(result chan<- error) {
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		defer runtime.UnlockOSThread()
		other := make(chan error)
		go tryListener(other)
		result <- <-other
		return
	}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // without it, the next call fails
	program := allow()
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	switch fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, listenerFlags, uintptr(unsafe.Pointer(&header))); errno {
	case 0:
		result <- unix.Close(int(fd))
	case unix.EBUSY:
		result <- errors.New(listenerTaken)
	default:
		result <- fmt.Errorf("the kernel refuses a seccomp listener (%w)", errno)
	}
}
