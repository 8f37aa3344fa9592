package fence

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// caller is a confined thread that waits for the broker. Its memory and
// descriptors can change at any time, so each is read once.
type caller uint32

func (c caller) path(file string) string { return proctree.Path(int(c), file) }

// peek copies the caller's memory up to the first page that is missing. It goes
// through /proc, as older versions of Docker refuse process_vm_readv.
func (c caller) peek(at uint64, into []byte) ([]byte, error) {
	memory, err := unix.Open(c.path("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(memory)
	size, _ := unix.Pread(memory, into, int64(at))
	return into[:max(size, 0)], nil
}

// read fills into from the caller's memory.
func (c caller) read(at uint64, into []byte) error {
	got, err := c.peek(at, into)
	if err == nil && len(got) < len(into) {
		return unix.EFAULT
	}
	return err
}

// readValue copies a T, which must hold no pointers, from the caller's memory.
func readValue[T any](c caller, at uint64) (T, error) {
	var value T
	err := c.read(at, unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)))
	return value, err
}

// text reads a C string of less than limit bytes.
func (c caller) text(at uint64, limit int, tooLong error) (string, error) {
	var buffer [unix.PathMax]byte
	got, err := c.peek(at, buffer[:limit])
	switch text, _, ended := bytes.Cut(got, []byte{0}); {
	case ended || err != nil:
		return string(text), err
	case len(got) < limit:
		return "", unix.EFAULT
	default:
		return "", tooLong
	}
}

// descriptor returns an O_PATH descriptor for one of the caller's.
func (c caller) descriptor(fd int32) (int, error) {
	ours, err := c.follow("fd/" + strconv.Itoa(int(fd)))
	if errors.Is(err, unix.ENOENT) {
		return 0, unix.EBADF
	}
	return ours, err
}

func (c caller) follow(link string) (int, error) {
	return unix.Open(c.path(link), unix.O_PATH|unix.O_CLOEXEC, 0)
}

// open returns an O_PATH descriptor for what an *at call of the caller's names.
// It can change neither its root nor its mounts, so those are ours.
func (c caller) open(dir int32, name string, flags uint32) (int, error) {
	if name == "" && flags&unix.AT_EMPTY_PATH == 0 {
		return 0, unix.ENOENT
	}
	// Any other link in /proc would be judged as ours to follow, and might
	// lead to another mount namespace, where names mean other files.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	var start int
	var err error
	switch link, rest := cutOwnLink(name); {
	case link != "" && (rest != "" || flags&unix.AT_SYMLINK_NOFOLLOW == 0):
		start, err = c.follow(link)
		name = rest
	case strings.HasPrefix(name, "/"):
		return unix.Openat2(unix.AT_FDCWD, name, &how)
	case dir == unix.AT_FDCWD:
		start, err = c.follow("cwd")
	default:
		start, err = c.descriptor(dir)
	}
	if err != nil || name == "" {
		return start, err
	}
	defer unix.Close(start)
	return unix.Openat2(start, name, &how)
}

// cutOwnLink splits a path that starts at the caller's own descriptor or folder,
// as C libraries write them, into that link under /proc/self and a relative rest.
func cutOwnLink(name string) (link, rest string) {
	if i := slices.Index([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, name); i >= 0 {
		return "fd/" + strconv.Itoa(i), ""
	}
	if rest, ok := strings.CutPrefix(name, "/proc/self/cwd/"); ok {
		return "cwd", "./" + rest
	}
	for _, prefix := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		after, ok := strings.CutPrefix(name, prefix)
		number, rest, deeper := strings.Cut(after, "/")
		if !ok || number == "" || strings.Trim(number, "0123456789") != "" {
			continue
		}
		if deeper {
			rest = "./" + rest
		}
		return "fd/" + number, rest
	}
	return "", ""
}

// descriptorPath names the very file that we hold open, even if that is a link.
func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
