package fence

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
	"gateway/shell/local/internal/sockets"
)

// broker decides, from outside the fence, the calls that a filter cannot: changes
// to the attributes of files and processes, signals where Landlock does not
// scope them, and what is done with sockets.
type broker struct {
	listener int
	policy   Policy
	session  *atomic.Pointer[sockets.Session] // the running command's
	writable []string                         // resolved
	calls    []attributeCall

	refused      *refused
	sharedMemory string // resolved, or "" if there is none
}

// The kernel's struct seccomp_notif and seccomp_notif_resp.
type (
	notice struct {
		id        uint64
		caller, _ caller
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// errProceed lets the kernel carry out the call as it was made. The caller can
// change its memory and descriptors first, so no check of those may lead to it.
var errProceed = errors.New("proceed")

// serve returns when no thread or process is left under the filter.
func (b broker) serve() {
	defer unix.Close(b.listener) // from then on the calls fail
	// This thread acts for commands, so it may do no more than they.
	runtime.LockOSThread()
	if dropCapabilities() != nil {
		return
	}
	// From Linux 6.6, a caller and the broker can hand one CPU back and forth.
	_ = unix.IoctlSetInt(b.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)

	for b.wait() {
		var n notice
		if _, err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); err != nil {
			continue // the caller was interrupted
		}
		if !isSocketCall(n.number) {
			value, err := b.decide(n)
			b.respond(n, value, err)
		} else if session := b.session.Load(); session != nil {
			session.Serve(socketCall{&b, n})
		} else {
			b.respond(n, 0, unix.EACCES)
		}
	}
}

// wait reports true when there is a call, and false when there will be no more.
func (b broker) wait() bool {
	for {
		// A signal to this thread shows as EINTR or as POLLERR.
		ready := []unix.PollFd{{Fd: int32(b.listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); !errors.Is(err, unix.EINTR) && ready[0].Revents != unix.POLLERR {
			return ready[0].Revents&unix.POLLIN != 0
		}
	}
}

func (b broker) respond(n notice, value int, err error) {
	r := response{id: n.id, value: int64(value)}
	if errors.Is(err, errProceed) {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if err != nil {
		errno := unix.EACCES
		errors.As(err, &errno)
		r.value, r.errno = 0, -int32(errno)
	}
	_, _ = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if the caller has gone
}

func (b broker) decide(n notice) (int, error) {
	if i := slices.IndexFunc(b.calls, func(a attributeCall) bool { return a.number == n.number }); i >= 0 {
		return 0, b.changeAttribute(n, b.calls[i])
	}
	if value, ours, err := b.ownFiles(n); ours {
		return value, err
	}
	switch n.number {
	case unix.SYS_TGKILL, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET:
		return 0, mayReach(int(int32(n.args[1])))
	case unix.SYS_FCNTL:
		return 0, mayReach(int(int32(n.args[2])))
	default:
		return 0, mayReach(int(int32(n.args[0])))
	}
}

// mayReach lets a command act only on what it started; target is as for kill. A
// command has a session of its own, so a group with one such member has no others.
func mayReach(target int) error {
	switch {
	case target == 0:
		return errProceed
	case target == -1:
		return unix.EPERM
	case target < 0:
		if slices.ContainsFunc(proctree.Descendants(), func(p proctree.Process) bool { return p.Group == -target }) {
			return errProceed
		}
	default:
		if p, ok := proctree.Read(target); ok && p.IsDescendant() {
			return errProceed
		}
	}
	if errors.Is(unix.Kill(target, 0), unix.ESRCH) {
		return unix.ESRCH
	}
	return unix.EPERM
}

func (b broker) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	for {
		switch result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(arg)); errno {
		case 0:
			return int(result), nil
		case unix.EINTR: // an answer that is not sent would leave its caller waiting for good
		default:
			return 0, errno
		}
	}
}
