package fence

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// newestCall is the last system call that this filter was reviewed against.
	// Later ones, and the x32 range, look as if the kernel were older.
	newestCall = unix.SYS_FILE_SETATTR

	ioctlTypeMask = 0xff00
	ioprioProcess = 1

	fioSetOwn      = 0x8901
	fsGetVersion   = 0x80087601
	fsGetXattr     = 0x801c581f
	fsMapExtents   = 0xc020660b
	btrfsIoctls    = 0x94 << 8
	f2fsIoctls     = 0xf5 << 8
	terminalIoctls = 'T' << 8

	// Once the broker has a call, no signal makes the caller repeat it.
	listenerFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

	listenerTaken = "another program intercepts system calls here, as WSL's mirrored networking and some container managers do"
	looseAdvice   = "set `sandbox.guard_attributes: false` to confine commands without guarding file modes and times"
)

// filter refuses what Landlock does not cover.
type filter struct {
	Policy
	abilities
	thread uint32 // the fence's own, which Landlock counts as inside

	intercepts bool // the broker makes the socket calls
}

// brokered reports whether some calls are left to a [broker].
func (f filter) brokered() bool {
	return f.guarded() || f.intercepts || !f.scoped || len(f.Sockets) > 0
}

// guarded reports whether changes of attributes are among them.
func (f filter) guarded() bool { return !f.LookOnly && !f.LooseAttributes }

// install puts the filter on the calling thread, and returns the broker's descriptor.
func (f filter) install() (int, error) {
	if f.guarded() && tracingForbidden() {
		return 0, errors.New("kernel.yama.ptrace_scope is above 1, which hides the files that a command names; lower it, or " + looseAdvice)
	}
	program := f.program()
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	var flags uintptr
	if f.brokered() {
		flags = listenerFlags
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	switch {
	case errno == unix.EBUSY && f.scoped && len(f.Sockets) == 0:
		return 0, errors.New(listenerTaken + "; turn that off, or " + looseAdvice)
	case errno == unix.EBUSY:
		return 0, errors.New(listenerTaken + "; turn that off")
	case errno != 0:
		return 0, fmt.Errorf("install the seccomp filter: %w", errno)
	}
	return int(fd), nil
}

// tracingForbidden reports whether Yama keeps even a parent from reading a process's memory.
func tracingForbidden() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return len(scope) > 0 && scope[0] > '1'
}

func (f filter) program() code {
	return slices.Concat(
		load(archOffset), isNot(auditArch, refuse(unix.ENOSYS)),
		load(numberOffset), when(unix.BPF_JGT, newestCall, refuse(unix.ENOSYS)),
		f.files(), privileges(), f.attributes(), f.ioctls(), f.priorities(), f.signals(), f.sockets(), f.ipc(),
		allow(),
	)
}

func privileges() code {
	denied := refuse(unix.EPERM)
	return slices.Concat(
		// These pass their arguments where a filter cannot see them. Callers
		// take ENOSYS as the cue to use an older call.
		among([]uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_CLONE3}, refuse(unix.ENOSYS)),
		among([]uint32{
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SETNS,
		}, denied),
		call(unix.SYS_CLONE, arg(0), has(unix.CLONE_NEWUSER, denied)),
		call(unix.SYS_UNSHARE, arg(0), has(unix.CLONE_NEWUSER, denied)),
		// Were our broker killed, a command's own could answer in its place.
		call(unix.SYS_SECCOMP, arg(1), has(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, refuse(unix.EBUSY))),
	)
}

// guard is the verdict on a change that may lie outside the fence.
func (f filter) guard() code {
	switch {
	case f.guarded():
		return askBroker()
	case f.LookOnly:
		return refuse(unix.EPERM)
	default:
		return allow()
	}
}

// attributes covers the modes, owners, times and extended attributes of files.
func (f filter) attributes() code {
	// These are so new that their callers all know an older way.
	c := among([]uint32{unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR}, refuse(unix.ENOSYS))
	for _, a := range attributeCalls() {
		if a.action == setSize { // left to Landlock, or to [filter.files]
			continue
		}
		var setuid code
		if a.action == setMode {
			setuid = slices.Concat(arg(a.firstValue()), has(unix.S_ISUID, refuse(unix.EPERM)))
		}
		c = append(c, is(a.number, setuid, f.guard())...)
	}
	return c
}

// ioctls keeps orders, such as chattr's, from file systems, which take them on a
// file that is open only for reading. To a program, they seem to lack the feature.
func (f filter) ioctls() code {
	unknown := refuse(unix.ENOTTY)
	rest := slices.Concat(
		among([]uint32{unix.FS_IOC_GETFLAGS, fsGetVersion, fsGetXattr, fsMapExtents, unix.FICLONE, unix.FICLONERANGE}, allow()),
		mask(ioctlTypeMask), among([]uint32{'f' << 8, 'v' << 8, 'X' << 8, 'r' << 8, btrfsIoctls, f2fsIoctls}, unknown),
	)
	if f.LookOnly {
		rest = slices.Concat(mask(ioctlTypeMask), isNot(terminalIoctls, unknown))
	} else if f.guarded() {
		rest = append(is(unix.TIOCGPTPEER, askBroker()), rest...)
	}
	return call(unix.SYS_IOCTL, arg(1), among([]uint32{
		fioSetOwn, unix.SIOCSPGRP, // these choose whom a file signals
		unix.TIOCSTI,  // types into a terminal
		unix.TIOCSETD, // puts a terminal under another driver, which the kernel loads on demand
	}, refuse(unix.EPERM)), rest)
}

// priorities keeps a command from starving other processes. They are named one
// at a time, since a user's include the daemon.
func (f filter) priorities() code {
	denied := refuse(unix.EPERM)
	target := func(i uint32) code { return slices.Concat(arg(i), isNot(0, f.guard())) }
	return slices.Concat(
		call(unix.SYS_SETPRIORITY, arg(0), isNot(unix.PRIO_PROCESS, denied), target(1)),
		call(unix.SYS_IOPRIO_SET, arg(0), isNot(ioprioProcess, denied), target(1)),
		call(unix.SYS_SCHED_SETAFFINITY, target(0)),
		call(unix.SYS_SCHED_SETATTR, target(0)),
		call(unix.SYS_SCHED_SETPARAM, target(0)),
		call(unix.SYS_SCHED_SETSCHEDULER, target(0)),
	)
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
		call(unix.SYS_PRLIMIT64, arg(0), is(0, allow()), arg(2), isNot(0, denied), argHigh(2), isNot(0, denied)),
	)
}

// ipc refuses, in look-only mode, the means of IPC that are not files.
func (f filter) ipc() code {
	if !f.LookOnly {
		return nil
	}
	return among([]uint32{
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	}, refuse(unix.EPERM))
}
