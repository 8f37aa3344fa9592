// Package limits_test has commands use up memory, tasks and disk space. Each load runs
// inside a control group or a small file system that its test makes, and ends by itself.
package limits_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gateway/shell/local"
	"gateway/test/executable"
	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/telegramsim"
)

const owner = 0

func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	boxsim.Need(t, "a kernel that can confine", local.Unsupported())
	if os.Geteuid() != 0 {
		t.Skip("only root can set the bounds")
	}
	r := rig.New(t, telegramsim.New())
	r.Configure(rig.Config{Channel: "owner_user_id: \"$U0\"\nallow_shell: true\nauto_approve_shell: true"})
	return r
}

// run wants a command's result to hold each fragment, and returns it.
func run(r *rig.Rig, script string, fragments ...string) string {
	r.T.Helper()
	text := r.Await(r.Tell(owner, "run "+script), "result:").Text
	for _, want := range fragments {
		if !strings.Contains(text, want) {
			r.T.Errorf("%s\nwant %q in:\n%s", script, want, text)
		}
	}
	return text
}

// bound has the daemon start in a new control group with one limit, marked as systemd marks one if delegated.
func bound(r *rig.Rig, controller string, limit int, delegated bool) (group string) {
	r.T.Helper()
	parent, file := "/sys/fs/cgroup", controller+".max"
	memberships, err := os.ReadFile("/proc/self/cgroup")
	r.Must(err)
	if _, rest, first := strings.Cut(string(memberships), ":"+controller+":"); first { // version 1
		own, _, _ := strings.Cut(rest, "\n")
		parent = filepath.Join(parent, controller, own)
		file = strings.Replace(file, "memory.max", "memory.limit_in_bytes", 1)
	}
	group = filepath.Join(parent, "gateway-test-"+rand.Text()[:8])
	boxsim.Need(r.T, "a control group", os.Mkdir(group, 0o755))
	r.T.Cleanup(func() { removeGroup(r.T, group) })
	r.Must(os.WriteFile(filepath.Join(group, file), fmt.Append(nil, limit), 0))
	_ = os.WriteFile(filepath.Join(group, "memory.swap.max"), []byte("0"), 0) // only where there is swap
	if delegated {
		r.Must(unix.Setxattr(group, "user.delegate", []byte("1"), 0))
	}
	launcher := filepath.Join(r.Dir, "bounded")
	r.Must(executable.Write(launcher, fmt.Appendf(nil, "#!/bin/sh\necho $$ >%s/cgroup.procs && exec %s \"$@\"", group, r.Binary)))
	r.Binary = launcher
	return group
}

// removeGroup tries for a while, as the daemon's keepers leave just after it.
func removeGroup(t testing.TB, group string) {
	entries, _ := os.ReadDir(group)
	for _, entry := range entries {
		if entry.IsDir() {
			removeGroup(t, filepath.Join(group, entry.Name()))
		}
	}
	for end := time.Now().Add(20 * time.Second); os.Remove(group) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Errorf("%s is still in use", group)
			return
		}
	}
}

func withAndWithoutDelegation(t *testing.T, test func(r *rig.Rig, delegated bool)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { test(newRig(t), false) })
	t.Run("delegated", func(t *testing.T) { test(newRig(t), true) })
}

func TestACommandThatTakesAllMemoryGoesFirst(t *testing.T) {
	withAndWithoutDelegation(t, func(r *rig.Rig, delegated bool) {
		group := bound(r, "memory", 160<<20, delegated)
		r.Start()
		// Each worker is smaller than the daemon, and holds its buffer until nobody reads.
		run(r, "for i in $(seq 32); do dd if=/dev/zero bs=8M count=1 status=none | sleep 2 & done; wait; false", "Memory ran out")
		if text := run(r, "echo $((6*7)); false", "42"); strings.Contains(text, "Memory") {
			r.T.Errorf("the next command was blamed: %s", text)
		}
		if delegated {
			run(r, "cat /proc/self/cgroup", filepath.Base(group)+"/commands/")
			if left, _ := filepath.Glob(group + "/commands/[0-9]*"); len(left) > 0 {
				r.T.Errorf("groups were left: %v", left)
			}
		}
	})
}

func TestACommandThatTakesAllTasksGoesFirst(t *testing.T) {
	withAndWithoutDelegation(t, func(r *rig.Rig, delegated bool) {
		bound(r, "pids", 200, delegated)
		r.Start()
		// Unlike bash, dash gives up at the first fork that fails.
		mark := r.Tell(owner, `run sh -c 'for i in $(seq 400); do sleep 5 & done; wait'`)
		for user := range 8 {
			r.Tell(user+1, "hello")
		}
		r.Await(mark, "result:", "processes and threads")
		run(r, "echo $((6*7))", "42")
	})
}

// smallDisk puts the state on a file system of 32 MiB.
func smallDisk(r *rig.Rig) (free func() uint64) {
	r.Must(os.MkdirAll(r.State, 0o700))
	boxsim.Need(r.T, "a tmpfs", unix.Mount("tmpfs", r.State, "tmpfs", 0, "size=32m,mode=700"))
	r.T.Cleanup(func() { r.Must(unix.Unmount(r.State, unix.MNT_DETACH)) })
	return func() uint64 {
		var st unix.Statfs_t
		r.Must(unix.Statfs(r.State, &st))
		return st.Bavail * uint64(st.Bsize)
	}
}

func TestScratchFilesCannotStarveTheStore(t *testing.T) {
	r := newRig(t)
	free := smallDisk(r)
	r.Start()
	for _, script := range []string{
		"head -c 64M /dev/zero >$TMPDIR/big",
		"mkdir $TMPDIR/d; for i in $(seq 64); do head -c 1M /dev/zero >$TMPDIR/d/$i; done; chmod 500 $TMPDIR/d",
		"exec >$TMPDIR/big; head -c 64M /dev/zero; sleep 20",
	} {
		run(r, script, "disk that holds $HOME", "$TMPDIR was emptied")
		run(r, "echo $(ls -A $TMPDIR | wc -l) files", "0 files")
	}

	// What is not ours to remove stays, and the reserve keeps the store going.
	run(r, "head -c 64M /dev/zero >$HOME/big", "remove large files")
	for _, name := range []string{"more", "most"} {
		run(r, "head -c 64M /dev/zero >$HOME/"+name, "disk that holds $HOME", "large files")
		if free() < 1<<20 {
			t.Errorf("only %d bytes are left for the store", free())
		}
	}
	run(r, "rm $HOME/big $HOME/more $HOME/most; echo $((6*7))", "42")
}

func TestTheDaemonStartsOnADiskThatScratchFilesHaveFilled(t *testing.T) {
	r := newRig(t)
	free := smallDisk(r)
	temp := filepath.Join(r.State, "commands/home/tmp")
	r.Must(os.MkdirAll(temp, 0o700))
	r.Must(os.WriteFile(temp+"/big", make([]byte, free()), 0o600))
	r.Start()
	run(r, "echo $(ls -A $TMPDIR | wc -l) files", "0 files")
}

func TestADeletedWorkspaceIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.Start()
	run(r, "touch file")
	r.Must(os.RemoveAll(r.Workdir))
	run(r, "echo $((6*7)) >file; cat file", "42")
}
