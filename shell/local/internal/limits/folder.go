package limits

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// scratchAge is how long a temporary file may lie unchanged. Commands share
	// the folder, since one often leaves a file there for the next.
	scratchAge    = 24 * time.Hour
	sweepInterval = time.Hour
)

// Temp is the commands' TMPDIR.
func (f Folder) Temp() string { return filepath.Join(string(f), "tmp") }

// SharedMemory stands in for /dev/shm.
func (f Folder) SharedMemory() string { return filepath.Join(string(f), "shm") }

// reserve is a file that holds space for the store, and is removed when the disk is full.
func (f Folder) reserve() string { return filepath.Join(string(f), "reserve") }

// Reclaim empties the scratch space and gives back the reserve.
func (f Folder) Reclaim() {
	f.removeScratch(func(*os.Root, string) bool { return true })
	_ = os.Remove(f.reserve())
}

var lastSweep sync.Map // of time.Time by Folder

// Sweep removes, at most once an hour, the scratch files and folders in which nothing has changed for a day.
func (f Folder) Sweep(now time.Time) {
	if last, ok := lastSweep.Load(f); ok && now.Sub(last.(time.Time)) < sweepInterval {
		return
	}
	lastSweep.Store(f, now)
	f.removeScratch(func(root *os.Root, name string) bool {
		old := true
		_ = fs.WalkDir(root.FS(), name, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fs.SkipDir
			}
			if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) < scratchAge {
				old = false
				return fs.SkipAll
			}
			return nil
		})
		return old
	})
}

// removeScratch leaves the folders themselves, to which running commands' rights are tied.
// It does what it can: a file that stays is no reason to refuse a command.
func (f Folder) removeScratch(chosen func(root *os.Root, name string) bool) {
	// From the folder above, so that a link put in the place of one meanwhile leads nowhere else.
	above, err := os.OpenRoot(string(f))
	if err != nil {
		return
	}
	defer above.Close()
	for _, dir := range []string{filepath.Base(f.Temp()), filepath.Base(f.SharedMemory())} {
		if info, err := above.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		_ = above.Chmod(dir, 0o700)
		root, err := above.OpenRoot(dir)
		if err != nil {
			continue
		}
		entries, _ := fs.ReadDir(root.FS(), ".")
		for _, entry := range entries {
			if name := entry.Name(); chosen(root, name) && root.RemoveAll(name) != nil {
				_ = MakeRemovable(root, name)
				_ = root.RemoveAll(name)
			}
		}
		root.Close()
	}
}

// MakeRemovable opens up the read-only folders at and beneath name, such as those of Go's module cache.
func MakeRemovable(root *os.Root, name string) error {
	return fs.WalkDir(root.FS(), name, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return root.Chmod(path, 0o700)
	})
}
