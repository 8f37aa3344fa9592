package fence

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// injection is the kernel's struct seccomp_notif_addfd.
type injection struct {
	id                             uint64
	flags, source, target, fdFlags uint32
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
	target := int(int32(n.args[0]))
	name, ok := unixAddress(n.caller, n.args[1], n.args[2])
	if !ok {
		return errProceed
	}
	if !path.IsAbs(name) {
		name = n.caller.path("cwd/" + name)
	}
	socket, err := b.openListed(name)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	flags, err := descriptorFlags(n.caller, target)
	if err != nil {
		return unix.EBADF
	}

	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(conn)
	if err := unix.Connect(conn, &unix.SockaddrUnix{Name: descriptorPath(socket)}); err != nil {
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

// unixAddress reads the path in a caller's socket address, if it is a Unix one.
func unixAddress(c caller, at, size uint64) (string, bool) {
	address := make([]byte, min(uint32(size), unix.SizeofSockaddrUnix))
	if c.read(at, address) != nil || len(address) < 2 || binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return "", false
	}
	name, _, _ := bytes.Cut(address[2:], []byte{0})
	return string(name), true
}

func descriptorFlags(c caller, fd int) (uint64, error) {
	info, err := os.ReadFile(c.path("fdinfo/" + strconv.Itoa(fd)))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseUint(octal, 8, 64)
}
