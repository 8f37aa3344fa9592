package fence

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// newestCall is the last system call that this filter was reviewed against.
	// Later ones, and the x32 range, look as if the kernel were older.
	newestCall = unix.SYS_FILE_SETATTR

	socketTypeMask = 0xf
	ioctlTypeMask  = 0xff00
	terminalIoctls = 'T' << 8
	fioSetOwn      = 0x8901
)

// filter refuses what Landlock does not cover.
type filter struct {
	Policy
	scoped bool   // Landlock keeps signals inside the fence
	thread uint32 // the fence's own, which Landlock counts as inside
}

// brokered reports whether some calls are left to a [broker].
func (f filter) brokered() bool { return !f.scoped || len(f.Sockets) > 0 }

// install puts the filter on the calling thread, and returns the broker's descriptor.
func (f filter) install() (int, error) {
	program := f.program()
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	var flags uintptr
	if f.brokered() {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, fmt.Errorf("install the seccomp filter: %w", errno)
	}
	return int(fd), nil
}

func (f filter) program() code {
	return slices.Concat(
		load(archOffset), isNot(auditArch, refuse(unix.ENOSYS)),
		load(numberOffset), when(unix.BPF_JGT, newestCall, refuse(unix.ENOSYS)),
		f.changes(), privileges(), f.signals(), f.sockets(),
		allow(),
	)
}

func privileges() code {
	denied := refuse(unix.EPERM)
	c := slices.Concat(
		// These pass their arguments where a filter cannot see them. Callers
		// take ENOSYS as the cue to use an older call.
		among([]uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_CLONE3}, refuse(unix.ENOSYS)),
		among([]uint32{
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SETNS,
		}, denied),
		call(unix.SYS_CLONE, arg(0), has(unix.CLONE_NEWUSER, denied)),
		call(unix.SYS_UNSHARE, arg(0), has(unix.CLONE_NEWUSER, denied)),
	)
	for _, chmod := range chmodCalls() {
		c = append(c, call(chmod.number, arg(chmod.mode), has(unix.S_ISUID, denied))...)
	}
	return c
}

// signals covers every way to signal a process, or to end it by its limits.
func (f filter) signals() code {
	denied := refuse(unix.EPERM)
	target := func(i uint32) code {
		if f.scoped {
			return slices.Concat(arg(i), is(f.thread, denied))
		}
		return askBroker()
	}
	return slices.Concat(
		call(unix.SYS_KILL, target(0)),
		call(unix.SYS_TKILL, target(0)),
		call(unix.SYS_RT_SIGQUEUEINFO, target(0)),
		call(unix.SYS_RT_TGSIGQUEUEINFO, target(1)),
		// Go programs preempt their own threads with SIGURG all the time; it ends nothing.
		call(unix.SYS_TGKILL, arg(2), is(uint32(unix.SIGURG), allow()), target(1)),
		call(unix.SYS_PIDFD_SEND_SIGNAL, refuse(unix.ENOSYS)),
		// A file's owner is signalled when the file is ready.
		call(unix.SYS_FCNTL, arg(1), is(unix.F_SETOWN_EX, denied), is(unix.F_SETOWN, target(2))),
		call(unix.SYS_IOCTL, arg(1), among([]uint32{fioSetOwn, unix.SIOCSPGRP, unix.TIOCSTI}, denied)),
		call(unix.SYS_PRLIMIT64, arg(0), is(0, allow()), arg(2), isNot(0, denied), argHigh(2), isNot(0, denied)),
	)
}

// sockets lets no command hold a Unix socket that it could point somewhere.
func (f filter) sockets() code {
	denied := refuse(unix.EACCES)
	var families []uint32
	if !f.LookOnly {
		families = append(families, unix.AF_NETLINK) // for ip and ss
	}
	if f.Network {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	var listed, connect code
	if len(f.Sockets) > 0 {
		listed = is(unix.AF_UNIX, arg(1), mask(socketTypeMask), is(unix.SOCK_STREAM, askBroker()), denied)
		connect = call(unix.SYS_CONNECT, askBroker())
	}
	return slices.Concat(
		call(unix.SYS_SOCKET, arg(0), among(families, allow()), listed, denied),
		// Half of a datagram pair could send to any address.
		call(unix.SYS_SOCKETPAIR, arg(0), isNot(unix.AF_UNIX, denied),
			arg(1), mask(socketTypeMask), among([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow()), denied),
		connect,
	)
}

// changes refuses, in look-only mode, what alters the system without writing to a file.
func (f filter) changes() code {
	if !f.LookOnly {
		return nil
	}
	denied := refuse(unix.EPERM)
	numbers := append(legacyMetadataCalls(),
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_FILE_SETATTR,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET,
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER,
	)
	for _, chmod := range chmodCalls() {
		numbers = append(numbers, chmod.number)
	}
	return slices.Concat(
		among(numbers, denied),
		// File systems take orders through ioctl, on a file that is open only for reading.
		call(unix.SYS_IOCTL, arg(1), mask(ioctlTypeMask), isNot(terminalIoctls, refuse(unix.ENOTTY))),
	)
}

// chmodCall is a system call that sets a mode, and the argument that holds it.
type chmodCall struct{ number, mode uint32 }

func chmodCalls() []chmodCall {
	return append(legacyChmodCalls(), chmodCall{unix.SYS_FCHMOD, 1}, chmodCall{unix.SYS_FCHMODAT, 2}, chmodCall{unix.SYS_FCHMODAT2, 2})
}
