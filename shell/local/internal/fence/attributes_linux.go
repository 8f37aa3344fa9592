package fence

import (
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxXattrName  = 256 // with its NUL
	maxXattrValue = 64 << 10
)

// attributeCall is a system call that alters a file in a way that Landlock does not cover.
type attributeCall struct {
	number uint32
	naming naming
	action action
}

// naming is how a call's first arguments name its file.
type naming int

const (
	byPath naming = iota
	byLink        // a path, whose last link is not followed
	byDescriptor
	inFolder          // a folder's descriptor and a path
	inFolderWithFlags // the same, and AT_ flags after the new values
)

// action is what a call does with the arguments that follow.
type action int

const (
	setMode action = iota
	setOwner
	setSeconds
	setMicroseconds
	setNanoseconds
	setXattr
	removeXattr
	setSize
)

func attributeCalls() []attributeCall {
	return append(legacyAttributeCalls(), []attributeCall{
		{unix.SYS_FCHMOD, byDescriptor, setMode},
		{unix.SYS_FCHMODAT, inFolder, setMode},
		{unix.SYS_FCHMODAT2, inFolderWithFlags, setMode},
		{unix.SYS_FCHOWN, byDescriptor, setOwner},
		{unix.SYS_FCHOWNAT, inFolderWithFlags, setOwner},
		{unix.SYS_UTIMENSAT, inFolderWithFlags, setNanoseconds},
		{unix.SYS_SETXATTR, byPath, setXattr},
		{unix.SYS_LSETXATTR, byLink, setXattr},
		{unix.SYS_FSETXATTR, byDescriptor, setXattr},
		{unix.SYS_REMOVEXATTR, byPath, removeXattr},
		{unix.SYS_LREMOVEXATTR, byLink, removeXattr},
		{unix.SYS_FREMOVEXATTR, byDescriptor, removeXattr},
		{unix.SYS_TRUNCATE, byPath, setSize},
	}...)
}

// firstValue is the index of the argument after those that name the file.
func (a attributeCall) firstValue() uint32 {
	if a.naming == inFolder || a.naming == inFolderWithFlags {
		return 2
	}
	return 1
}

func (a attributeCall) setsTimes() bool {
	return a.action == setSeconds || a.action == setMicroseconds || a.action == setNanoseconds
}

// changeAttribute makes a caller's call for it, if the file is one that it may
// write. The check and the change go through one descriptor of our own, so
// nothing that the caller alters meanwhile can part them.
func (b broker) changeAttribute(n notice, a attributeCall) error {
	change, err := a.change(n)
	if err != nil {
		return err
	}
	fd, err := a.open(n)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// Had the caller gone, what we read might be another process's.
	if _, err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)); err != nil {
		return err
	}
	var buffer [unix.PathMax]byte
	file := descriptorPath(fd)
	size, err := unix.Readlink(file, buffer[:])
	if err != nil {
		return err
	}
	name := string(buffer[:size])
	shared := b.sharedMemory != "" && within(name, b.sharedMemory)
	if withinAny(name, b.writable) || shared || nameless(name) || a.setsTimes() && slices.Contains(strings.Fields(devices), name) {
		return change(file)
	}
	b.refused.note(fd)
	return unix.EPERM
}

// nameless reports whether /proc's name for an open file is that of one in no folder.
func nameless(name string) bool {
	return strings.HasPrefix(name, "pipe:[") || strings.HasPrefix(name, "socket:[") || strings.HasPrefix(name, "/memfd:")
}

// open finds the file that a call names.
func (a attributeCall) open(n notice) (int, error) {
	dir, at, flags := int32(unix.AT_FDCWD), n.args[0], uint32(0)
	switch a.naming {
	case byPath:
	case byLink:
		flags = unix.AT_SYMLINK_NOFOLLOW
	case byDescriptor:
		return n.caller.descriptor(int32(n.args[0]))
	case inFolder:
		dir, at = int32(n.args[0]), n.args[1]
	case inFolderWithFlags:
		dir, at, flags = int32(n.args[0]), n.args[1], uint32(n.args[3])
		if a.action == setOwner { // which has two values
			flags = uint32(n.args[4])
		}
	}
	if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return 0, unix.EINVAL
	}
	if at == 0 && a.setsTimes() && dir != unix.AT_FDCWD { // futimens
		return n.caller.descriptor(dir)
	}
	name, err := n.caller.text(at, unix.PathMax, unix.ENAMETOOLONG)
	if err != nil {
		return 0, err
	}
	return n.caller.open(dir, name, flags)
}

// change copies a call's new values, and returns what gives them to a file.
func (a attributeCall) change(n notice) (func(file string) error, error) {
	values := n.args[a.firstValue():]
	switch a.action {
	case setMode:
		return func(file string) error { return unix.Chmod(file, uint32(values[0])) }, nil
	case setSize:
		return func(file string) error { return unix.Truncate(file, int64(values[0])) }, nil
	case setOwner:
		return func(file string) error { return unix.Chown(file, int(values[0]), int(values[1])) }, nil
	case setXattr:
		if values[2] > maxXattrValue {
			return nil, unix.E2BIG
		}
		value := make([]byte, values[2])
		if err := n.caller.read(values[1], value); err != nil {
			return nil, err
		}
		name, err := n.caller.text(values[0], maxXattrName, unix.ERANGE)
		return func(file string) error { return unix.Setxattr(file, name, value, int(values[3])) }, err
	case removeXattr:
		name, err := n.caller.text(values[0], maxXattrName, unix.ERANGE)
		return func(file string) error { return unix.Removexattr(file, name) }, err
	default:
		times, err := a.times(n.caller, values[0])
		return func(file string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, file, times, 0) }, err
	}
}

// times reads the times of access and change. None means now.
func (a attributeCall) times(c caller, at uint64) ([]unix.Timespec, error) {
	if at == 0 {
		return nil, nil
	}
	if a.action == setSeconds {
		t, err := readValue[[2]int64](c, at)
		return []unix.Timespec{{Sec: t[0]}, {Sec: t[1]}}, err
	}
	t, err := readValue[[2]unix.Timespec](c, at)
	if a.action == setMicroseconds {
		for i := range t {
			if uint64(t[i].Nsec) >= 1e6 {
				return nil, unix.EINVAL
			}
			t[i].Nsec *= 1000
		}
	}
	return t[:], err
}
