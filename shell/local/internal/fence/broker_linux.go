package fence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// broker decides, from outside the fence, the calls that a filter cannot:
// signals where Landlock does not scope them, and connections to listed sockets.
type broker struct {
	listener int
	policy   Policy
}

// The kernel's struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notice struct {
		id        uint64
		thread, _ uint32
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
	injection struct {
		id                             uint64
		flags, source, target, fdFlags uint32
	}
)

// errProceed lets the kernel carry out the call as it was made.
var errProceed = errors.New("proceed")

// serve returns when no thread or process is left under the filter.
func (b broker) serve() {
	defer unix.Close(b.listener)
	for {
		ready := []unix.PollFd{{Fd: int32(b.listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notice
		if _, err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); err != nil {
			continue // the caller was interrupted
		}
		value, err := b.decide(n)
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
}

func (b broker) decide(n notice) (int, error) {
	switch n.number {
	case unix.SYS_SOCKET:
		return b.placeholder(n)
	case unix.SYS_CONNECT:
		return 0, b.connect(n)
	case unix.SYS_TGKILL, unix.SYS_RT_TGSIGQUEUEINFO:
		return 0, maySignal(int(int32(n.args[1])))
	case unix.SYS_FCNTL:
		return 0, maySignal(int(int32(n.args[2])))
	default:
		return 0, maySignal(int(int32(n.args[0])))
	}
}

// maySignal lets a command signal only what it started. A command has a session
// of its own, so a group with one such member has no others.
func maySignal(target int) error {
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

// placeholder answers socket(AF_UNIX) with half of a dead pair. The kernel will
// never connect that anywhere, however the command races us.
func (b broker) placeholder(n notice) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	unix.Close(pair[1])
	defer unix.Close(pair[0])
	return b.inject(injection{id: n.id, source: uint32(pair[0])}, n.args[1])
}

// connect swaps a placeholder for a connection to a listed socket.
func (b broker) connect(n notice) error {
	caller, target := int(n.thread), int(int32(n.args[0]))
	name, ok := unixAddress(caller, n.args[1], n.args[2])
	if !ok {
		return errProceed
	}
	if !path.IsAbs(name) {
		name = proctree.Path(caller, "cwd/"+name)
	}
	socket, err := b.openListed(name)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	flags, err := descriptorFlags(caller, target)
	if err != nil {
		return unix.EBADF
	}

	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(conn)
	if err := unix.Connect(conn, &unix.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(socket)}); err != nil {
		return err
	}
	_, err = b.inject(injection{id: n.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(conn), target: uint32(target)}, flags)
	return err
}

// openListed opens the listed socket that name is, under any of its names.
func (b broker) openListed(name string) (int, error) {
	var wanted, st unix.Stat_t
	if err := unix.Stat(name, &wanted); err != nil {
		return 0, err
	}
	for _, listed := range newView(b.policy.Write).trusted(b.policy.Sockets) {
		fd, err := openResolved(listed)
		if err != nil {
			continue
		}
		if unix.Fstat(fd, &st) == nil && st.Dev == wanted.Dev && st.Ino == wanted.Ino {
			return fd, nil
		}
		unix.Close(fd)
	}
	return 0, unix.EACCES
}

// inject gives the caller a descriptor with the given O_NONBLOCK and O_CLOEXEC.
func (b broker) inject(in injection, flags uint64) (int, error) {
	if err := unix.SetNonblock(int(in.source), flags&unix.O_NONBLOCK != 0); err != nil {
		return 0, err
	}
	in.fdFlags = uint32(flags & unix.O_CLOEXEC)
	return b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&in))
}

func (b broker) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(arg))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// unixAddress reads the path in a caller's socket address, if it is a Unix one.
func unixAddress(caller int, at, size uint64) (string, bool) {
	memory, err := os.Open(proctree.Path(caller, "mem"))
	if err != nil {
		return "", false
	}
	defer memory.Close()
	address := make([]byte, min(uint32(size), unix.SizeofSockaddrUnix))
	if _, err := memory.ReadAt(address, int64(at)); err != nil || len(address) < 2 || binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return "", false
	}
	name, _, _ := bytes.Cut(address[2:], []byte{0})
	return string(name), true
}

func descriptorFlags(caller, fd int) (uint64, error) {
	info, err := os.ReadFile(proctree.Path(caller, "fdinfo/"+strconv.Itoa(fd)))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseUint(octal, 8, 64)
}
