package limits

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestTheTightestLimitIsFound(t *testing.T) {
	for name, tt := range map[string]struct {
		memberships string
		limits      map[string]string
		owner       string
	}{
		"version 2":          {"0::/a/b\n", map[string]string{"a/b/memory.max": "max\n", "a/memory.max": "7\n", "memory.max": "9\n"}, "a"},
		"both versions":      {"4:memory:/a\n0::/b\n", map[string]string{"memory/a/memory.limit_in_bytes": "7\n", "b/memory.max": "1"}, "memory/a"},
		"inside a container": {"4:memory:/docker/id\n", map[string]string{"memory/memory.limit_in_bytes": "7\n"}, "memory"},
	} {
		mount := t.TempDir()
		for file, limit := range tt.limits {
			write(t, filepath.Join(mount, file), limit)
			write(t, filepath.Join(mount, filepath.Dir(file), "cgroup.procs"), "")
		}
		if owner, limit := memory.tightest(memory.lineage(mount, tt.memberships)); string(owner) != filepath.Join(mount, tt.owner) || limit != 7 {
			t.Errorf("%s: got %d in %s", name, limit, owner)
		}
	}
}

func TestOnlyScratchFilesThatLieUnusedAreSwept(t *testing.T) {
	f, now := Folder(t.TempDir()), time.Now()
	outside := filepath.Join(string(f), "kept/file")
	write(t, outside, "")
	for _, name := range []string{"old/file", "used/new", "new"} {
		write(t, filepath.Join(f.Temp(), name), "")
	}
	later := now.Add(2 * scratchAge)
	err := errors.Join(os.Symlink(filepath.Dir(outside), f.Temp()+"/link"), os.Chmod(f.Temp()+"/old", 0o500),
		os.Chtimes(f.Temp()+"/used/new", later, later), os.Chtimes(f.Temp()+"/new", later, later))
	if err != nil {
		t.Fatal(err)
	}
	f.Sweep(later)
	left, _ := filepath.Glob(f.Temp() + "/*")
	if _, err := os.Stat(outside); err != nil || !slices.Equal(left, []string{f.Temp() + "/new", f.Temp() + "/used"}) {
		t.Errorf("left %v; outside: %v", left, err)
	}
}
