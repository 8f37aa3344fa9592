package fence

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxLinks = 40
	// maxAge bounds how long a change that no folder's time stamp shows, such
	// as a mount, goes unnoticed.
	maxAge = 30 * time.Second
	// clockTick covers the grain of time stamps: a folder that changed within
	// it may change again and keep its stamp.
	clockTick = 20 * time.Millisecond
)

// view reads the file system and remembers which folders it relied on.
type view struct {
	writable []string
	taken    time.Time
	folders  map[string]stamp
}

type stamp struct{ device, inode, changed int64 }

func newView(writable []string) *view {
	v := &view{taken: time.Now(), folders: map[string]stamp{}}
	for _, name := range writable {
		target, _ := v.resolve(name)
		v.writable = append(v.writable, target)
	}
	return v
}

func stampOf(dir string) stamp {
	var st unix.Stat_t
	_ = unix.Lstat(dir, &st) // a missing folder has the zero stamp
	return stamp{int64(st.Dev), int64(st.Ino), st.Ctim.Nano()}
}

func (v *view) watch(dir string) {
	if _, ok := v.folders[dir]; !ok {
		v.folders[dir] = stampOf(dir)
	}
}

func (v *view) changed() bool {
	settled := v.taken.Add(-clockTick).UnixNano()
	for dir, was := range v.folders {
		if was.changed > settled || stampOf(dir) != was {
			return true
		}
	}
	return time.Since(v.taken) > maxAge
}

// list returns what dir holds, or nothing if it cannot be read.
func (v *view) list(dir string) []os.DirEntry {
	v.watch(dir)
	entries, _ := os.ReadDir(dir)
	return entries
}

// resolve follows the links in name, which need not exist. The result is not
// to be trusted if a command could have planted one of them.
func (v *view) resolve(name string) (target string, trusted bool) {
	target, trusted = "/", true
	parts := strings.Split(name, "/")
	for links := 0; len(parts) > 0; {
		next := path.Join(target, parts[0])
		parts = parts[1:]
		if next == target {
			continue
		}
		v.watch(target)
		link, err := os.Readlink(next)
		if err != nil {
			target = next
			continue
		}
		if links++; links > maxLinks {
			return next, false
		}
		trusted = trusted && !withinAny(target, v.writable)
		if path.IsAbs(link) {
			target = "/"
		}
		parts = append(strings.Split(link, "/"), parts...)
	}
	return target, trusted
}

// trusted resolves paths that are to be granted.
func (v *view) trusted(names []string) []string {
	var targets []string
	for _, name := range names {
		if target, ok := v.resolve(name); ok && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// all resolves paths that are to be withheld.
func (v *view) all(names []string) []string {
	targets := make([]string, len(names))
	for i, name := range names {
		targets[i], _ = v.resolve(name)
	}
	return targets
}

// within reports whether name is dir or lies beneath it.
func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(name, dir) })
}

// openResolved fails if a link has appeared in name since it was resolved.
func openResolved(name string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}
