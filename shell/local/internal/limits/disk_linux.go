package limits

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

const (
	maxDiskFloor = 64 << 20
	maxReserve   = 16 << 20
)

// space returns the bytes that are free on the folder's disk, and how few is too few.
// A disk that has run out of inodes counts as full.
func (f Folder) space() (free, floor int64) {
	var st unix.Statfs_t
	if unix.Statfs(string(f), &st) != nil || st.Blocks == 0 {
		return unlimited, 0
	}
	floor = min(maxDiskFloor, int64(st.Blocks)*st.Bsize/4)
	if st.Files > 0 && st.Ffree == 0 {
		return 0, floor
	}
	return int64(st.Bavail) * st.Bsize, floor
}

// holdReserve sets space aside, since a command can fill the disk between two looks of the monitor,
// with files that are not ours to remove. Below the floor, [Watch] caps a command's files instead.
func (f Folder) holdReserve(free, floor int64) {
	size := min(maxReserve, floor/2)
	if size == 0 || free < floor {
		return
	}
	fd, err := unix.Open(f.reserve(), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return // it is there already
	}
	defer unix.Close(fd)
	_ = unix.Fallocate(fd, 0, 0, size) // where a file system cannot, the monitor must do
}

// written estimates how much some processes have written to the folder's disk.
// It is zero unless they have a file there open for writing.
func (f Folder) written(family []proctree.Process) int64 {
	var disk, st unix.Stat_t
	if unix.Stat(string(f), &disk) != nil {
		return 0
	}
	var writing bool
	var sent, largest int64
	for _, p := range family {
		counts, _ := os.ReadFile(proctree.Path(p.ID, "io"))
		sent += field(string(counts), "wchar:")
		fds, _ := os.ReadDir(proctree.Path(p.ID, "fd"))
		for _, fd := range fds {
			onDisk := unix.Stat(proctree.Path(p.ID, "fd/"+fd.Name()), &st) == nil && st.Dev == disk.Dev
			if onDisk && st.Mode&unix.S_IFMT == unix.S_IFREG && openForWriting(p.ID, fd.Name()) {
				writing, largest = true, max(largest, st.Blocks*512)
			}
		}
	}
	if !writing {
		return 0
	}
	return max(sent, largest)
}

func openForWriting(pid int, fd string) bool {
	info, _ := os.ReadFile(proctree.Path(pid, "fdinfo/"+fd))
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, _ := strconv.ParseUint(octal, 8, 64)
	return flags&unix.O_ACCMODE != unix.O_RDONLY
}
