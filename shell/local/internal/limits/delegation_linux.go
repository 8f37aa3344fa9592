package limits

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// delegate divides a group that systemd has marked as ours to manage, and returns the parent
// for the groups of commands, or "". Version 2 lets only a group without processes have
// limited children, so the daemon and its keepers move to a child too.
func delegate(own group) group {
	var mark [1]byte
	if _, err := unix.Getxattr(string(own), "user.delegate", mark[:]); err != nil || mark[0] != '1' {
		return ""
	}
	for word := range strings.FieldsSeq(own.read("cgroup.procs")) {
		pid, _ := strconv.Atoi(word)
		if p, ok := proctree.Read(pid); ok && pid != os.Getpid() && !p.IsDescendant() {
			return "" // it was delegated to another program, such as the container's that we run in
		}
	}
	daemon, commands := own.child("daemon"), own.child("commands")
	if daemon.make() != nil || commands.make() != nil || daemon.add(os.Getpid()) != nil {
		return ""
	}
	// Read again, for a keeper that started in between.
	for word := range strings.FieldsSeq(own.read("cgroup.procs")) {
		_ = daemon.write("cgroup.procs", word) // it may have ended
	}
	for _, c := range []controller{memory, tasks} {
		// Version 1 has no such file, and a controller may be missing. Setting its limit then tells.
		_ = errors.Join(own.write("cgroup.subtree_control", "+"+c.name), commands.write("cgroup.subtree_control", "+"+c.name))
	}
	return commands
}

func (g group) make() error {
	if err := os.Mkdir(string(g), 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// leftover holds the groups of commands that have ended. One stays for as long as a detached process lives in it.
var leftover struct {
	sync.Mutex
	groups []group
}

func removeGroups(groups []group) {
	leftover.Lock()
	defer leftover.Unlock()
	leftover.groups = slices.DeleteFunc(append(leftover.groups, groups...), func(g group) bool {
		return !errors.Is(unix.Rmdir(string(g)), unix.EBUSY)
	})
}
