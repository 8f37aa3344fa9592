// Package spool writes large files that can be done without, such as a command's whole output.
//
// Start at [Temp]. A write is refused while the disk is nearly full, so that the
// store, which is often on the same disk, keeps the room that it needs.
package spool

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// maxReserve is how much of a disk is left free, or three eighths of a small one. That is
// well above the point at which a local command is ended for filling the disk.
const maxReserve = 96 << 20

// ErrNoRoom reports that a write would have left the disk nearly full.
var ErrNoRoom = errors.New("the gateway's disk is nearly full")

// File is an open file whose writes leave part of the disk free.
type File struct{ file *os.File }

// Wrap takes over an open file.
func Wrap(f *os.File) *File { return &File{f} }

// Temp returns a file in dir, or in the system's folder if dir is empty. It has
// no name, so its room is freed when it is closed or the process dies.
func Temp(dir string) (*File, error) {
	f, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return Wrap(f), nil
}

// Room returns how many more bytes may be written to the file's disk.
func (f *File) Room() int64 {
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(f.file.Fd()), &disk); err != nil || disk.Blocks == 0 {
		return math.MaxInt64 // this file system does not tell its size, so only a write can fail
	}
	block := int64(disk.Bsize) //nolint:unconvert // its type differs by system
	return int64(disk.Bavail)*block - min(maxReserve, int64(disk.Blocks)*block/8*3)
}

func (f *File) Write(p []byte) (int, error) {
	if int64(len(p)) > f.Room() {
		return 0, ErrNoRoom
	}
	return f.file.Write(p)
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if int64(len(p)) > f.Room() {
		return 0, ErrNoRoom
	}
	return f.file.WriteAt(p, offset)
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
