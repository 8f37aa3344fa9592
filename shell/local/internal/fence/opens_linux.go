package fence

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Landlock can grant /dev/shm and /dev/pts only whole, with every other program's memory and
// terminals. So they stay closed, and the broker opens for a command what is its own there.
// Any other call proceeds, which is safe whatever the caller changes: Landlock still judges it.

const sharedMemory = "/dev/shm"

// fileCall is a system call that opens, links or unlinks, and the places of its arguments.
type fileCall struct {
	number uint32
	kind   fileCallKind
	name   uint32 // 1 after a folder's descriptor; an open has its flags and mode next
	second uint32 // of a link's new name
}

type fileCallKind int

const (
	opens fileCallKind = iota
	links
	unlinks
)

// files closes the ways to truncate that an old Landlock leaves open, and picks out
// the calls that may be about shared memory or a terminal.
func (f filter) files() code {
	var c code
	if !f.truncation {
		truncate := refuse(unix.EACCES)
		if f.guarded() {
			truncate = askBroker()
		}
		c = slices.Concat(is(unix.SYS_TRUNCATE, truncate), is(unix.SYS_OPENAT2, refuse(unix.ENOSYS))) // its flags are out of sight
	}
	for _, fc := range fileCalls() {
		var checks code
		if fc.kind == opens && !f.truncation {
			// To open for writing takes a right that Landlock does check.
			checks = slices.Concat(arg(fc.name+1), mask(unix.O_ACCMODE|unix.O_TRUNC),
				among([]uint32{unix.O_RDONLY | unix.O_TRUNC, unix.O_ACCMODE | unix.O_TRUNC}, refuse(unix.EACCES)))
		}
		if f.guarded() {
			checks = append(checks, fc.suspect()...)
		}
		c = append(c, call(fc.number, checks)...)
	}
	return c
}

// suspect asks the broker about calls made as C libraries make theirs. A filter cannot see
// the path, and to ask about every open would slow each build.
func (fc fileCall) suspect() code {
	var c code
	if fc.name == 1 {
		cwd := int32(unix.AT_FDCWD)
		c = slices.Concat(arg(0), isNot(uint32(cwd), allow()))
	}
	if fc.kind != opens {
		return append(c, askBroker()...)
	}
	const shmOpen = unix.O_NOFOLLOW | unix.O_CLOEXEC
	return slices.Concat(c, arg(fc.name+1), has(unix.O_DIRECTORY|unix.O_PATH, allow()),
		has(unix.O_RDWR, has(unix.O_EXCL|unix.O_NOCTTY|unix.O_NOFOLLOW, askBroker())),
		mask(shmOpen), is(shmOpen, askBroker()))
}

// ownFiles answers a call that [filter.files] or [filter.ioctls] has picked out, and reports false of any other.
func (b broker) ownFiles(n notice) (value int, ours bool, err error) {
	if n.number == unix.SYS_IOCTL && uint32(n.args[1]) == unix.TIOCGPTPEER {
		value, err = b.openPeer(n)
		return value, true, err
	}
	calls := fileCalls()
	i := slices.IndexFunc(calls, func(fc fileCall) bool { return fc.number == n.number })
	if i < 0 {
		return 0, false, nil
	}
	value, err = b.ownFile(n, calls[i])
	return value, true, err
}

func (b broker) ownFile(n notice, fc fileCall) (int, error) {
	name := deviceName(n.caller, n.args[fc.name])
	if index, ok := strings.CutPrefix(name, terminals); ok && fc.kind == opens {
		return b.openTerminalByName(n, index, n.args[fc.name+1])
	}
	name, ok := sharedName(name)
	if !ok || b.sharedMemory == "" || withinAny(sharedMemory, b.writable) {
		return 0, errProceed
	}
	dir, err := openResolved(b.sharedMemory)
	if err != nil {
		return 0, err
	}
	defer unix.Close(dir)

	switch fc.kind {
	case links:
		second, ok := sharedName(deviceName(n.caller, n.args[fc.second]))
		if !ok {
			return 0, unix.EXDEV
		}
		return 0, unix.Linkat(dir, name, dir, second, 0)
	case unlinks:
		return 0, unix.Unlinkat(dir, name, 0)
	default:
		flags := n.args[fc.name+1]
		const passed = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND
		fd, err := unix.Openat(dir, name, int(flags&passed)|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, uint32(n.args[fc.name+2])&0o700)
		if err != nil {
			return 0, err
		}
		return b.handOver(n, fd, flags)
	}
}

// deviceName reads a path that is short enough to be ours, and otherwise returns "".
func deviceName(c caller, at uint64) string {
	name, _ := c.text(at, len(sharedMemory)+unix.NAME_MAX+2, unix.ENAMETOOLONG)
	return name
}

// sharedName returns NAME if path is /dev/shm/NAME.
func sharedName(path string) (string, bool) {
	name, ok := strings.CutPrefix(path, sharedMemory+"/")
	return name, ok && !strings.Contains(name, "/") && !slices.Contains([]string{"", ".", ".."}, name)
}

// handOver moves a descriptor of ours to the caller, and returns its number there.
func (b broker) handOver(n notice, fd int, flags uint64) (int, error) {
	defer unix.Close(fd)
	return b.inject(injection{id: n.id, source: uint32(fd)}, flags)
}
