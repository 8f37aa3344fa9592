package fence

import (
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/sockets"
)

// socketCall implements [sockets.Call].
type socketCall struct {
	b *broker
	n notice
}

var _ sockets.Call = socketCall{}

func (c socketCall) Number() uint32   { return c.n.number }
func (c socketCall) Arg(i int) uint64 { return c.n.args[i] }
func (c socketCall) Thread() int      { return int(c.n.caller) }
func (c socketCall) Answer(err error) { c.b.respond(c.n, 0, err) }
func (c socketCall) Proceed()         { c.Answer(errProceed) }

func (c socketCall) Waiting() bool {
	_, err := c.b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.n.id))
	return err == nil
}

func (c socketCall) Read(at uint64, into []byte) error { return c.n.caller.read(at, into) }

func (c socketCall) Write(at uint64, data []byte) error {
	memory, err := unix.Open(c.n.caller.path("mem"), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(memory)
	// Had the caller gone, this might be another process's memory.
	if !c.Waiting() {
		return unix.ESRCH
	}
	if size, _ := unix.Pwrite(memory, data, int64(at)); size < len(data) {
		return unix.EFAULT
	}
	return nil
}

func (c socketCall) Return(fd int, closeOnExec bool) error {
	in := injection{id: c.n.id, source: uint32(fd)}
	if closeOnExec {
		in.fdFlags = unix.O_CLOEXEC
	}
	// In two steps: a signal to the keeper can make SECCOMP_ADDFD_FLAG_SEND answer without the descriptor.
	number, err := c.b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&in))
	if err == nil {
		c.b.respond(c.n, number, nil)
	}
	return err
}

func (c socketCall) Replace(target int32, fd int) error {
	flags, err := descriptorFlags(c.n.caller, int(target))
	if err != nil {
		return unix.EBADF
	}
	_, err = c.b.inject(injection{id: c.n.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(fd), target: uint32(target)}, flags)
	return err
}

func (c socketCall) OpenSocket(name string) (fd int, listed bool, err error) {
	if fd, err = c.n.caller.open(unix.AT_FDCWD, name, 0); err != nil {
		return 0, false, err
	}
	if c.b.isListed(fd) {
		return fd, true, nil
	}
	if place, err := os.Readlink(descriptorPath(fd)); err == nil && withinAny(place, c.b.writable) {
		return fd, false, nil
	}
	c.b.refused.note(fd)
	unix.Close(fd)
	return 0, false, unix.EACCES
}

// isListed reports whether fd is one of the listed sockets, under any of its names.
func (b broker) isListed(fd int) bool {
	var wanted unix.Stat_t
	if len(b.policy.Sockets) == 0 || unix.Fstat(fd, &wanted) != nil {
		return false
	}
	for _, name := range newView(b.policy.Write).trusted(b.policy.Sockets) {
		listed, err := openResolved(name)
		if err != nil {
			continue
		}
		var st unix.Stat_t
		err = unix.Fstat(listed, &st)
		unix.Close(listed)
		if err == nil && st.Dev == wanted.Dev && st.Ino == wanted.Ino {
			return true
		}
	}
	return false
}

// injection is the kernel's struct seccomp_notif_addfd.
type injection struct {
	id                             uint64
	flags, source, target, fdFlags uint32
}

// inject gives the caller a descriptor with the given O_NONBLOCK and O_CLOEXEC.
func (b broker) inject(in injection, flags uint64) (int, error) {
	if err := unix.SetNonblock(int(in.source), flags&unix.O_NONBLOCK != 0); err != nil {
		return 0, err
	}
	in.fdFlags = uint32(flags & unix.O_CLOEXEC)
	return b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&in))
}

func descriptorFlags(c caller, fd int) (uint64, error) {
	info, err := os.ReadFile(c.path("fdinfo/" + strconv.Itoa(fd)))
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(infoField(info, "flags"), 8, 64)
}
