package fence

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// FuzzPathsLeadWhereTheKernelGoes follows a path through a scratch tree of
// links, as the rules and as the broker do. @ stands for an open folder.
func FuzzPathsLeadWhereTheKernelGoes(f *testing.F) {
	root := f.TempDir()
	err := errors.Join(os.MkdirAll(root+"/a/b", 0o700), os.WriteFile(root+"/a/f", nil, 0o600))
	for name, target := range map[string]string{"l": "a/b", "m": root + "/a/f", "a/u": "..", "a/b/v": "../../l/../f", "o": "o", "n": "none"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(root, name)))
	}
	dir, openErr := os.Open(root)
	if err := errors.Join(err, openErr); err != nil {
		f.Fatal(err)
	}
	defer dir.Close()
	for _, name := range []string{"", "l/../f", "a/u/l/v", "m/", "o", "n", "/dev/fd/@", "/proc/self/fd/@/l/", "/proc/thread-self/fd/@//m", "/proc/self/cwd/.."} {
		f.Add(name, true)
		f.Add(name, false)
	}

	f.Fuzz(func(t *testing.T, name string, follow bool) {
		name = strings.ReplaceAll(name, "@", fmt.Sprint(dir.Fd()))
		flags := uint32(unix.AT_SYMLINK_NOFOLLOW)
		if follow {
			flags = 0
		}
		var want, got unix.Stat_t
		wantErr := unix.Fstatat(int(dir.Fd()), name, &want, int(flags))
		fd, err := caller(os.Getpid()).open(int32(dir.Fd()), name, flags)
		if err == nil {
			defer unix.Close(fd)
			err = unix.Fstat(fd, &got)
		}
		// Other ways into /proc may be refused, and what is there comes and goes.
		link, rest := cutOwnLink(name)
		own := link == fmt.Sprint("fd/", dir.Fd()) && (rest != "" || follow)
		if tail := strings.TrimPrefix(name, "/"); own && strings.Contains(rest, "proc") || !own && (strings.Contains(tail, "proc") || strings.Contains(tail, "dev")) {
			return
		}
		if len(name) < unix.PathMax-2 && ((err == nil) != (wantErr == nil) || got.Ino != want.Ino) {
			t.Fatalf("the broker found inode %d, %v; the kernel %d, %v", got.Ino, err, want.Ino, wantErr)
		}

		if wantErr == nil && follow && !filepath.IsAbs(name) {
			target, _ := newView(nil).resolve(root + "/" + name)
			if err := unix.Lstat(target, &got); err != nil || got.Ino != want.Ino {
				t.Fatalf("the rules took it for %s: %v", target, err)
			}
		}
	})
}
