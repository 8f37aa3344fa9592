package limits

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// The daemon and its keepers keep a share of each limit, up to these amounts.
	maxMemoryKept = 256 << 20
	maxTasksKept  = 512

	spareThreads = 16
)

// resource is memory or tasks, as this process finds it at its first command.
type resource struct {
	controller
	own      group // the daemon's
	limiter  group // whose limit is the lowest; may be ""
	limit    int64
	commands group // the parent of the commands' own groups; "" without delegation
	share    int64 // of the limit, for all commands together
}

type resources struct{ memory, tasks resource }

var host = sync.OnceValue(func() resources {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	parents := map[group]group{} // version 2 has one group for both
	find := func(c controller, physical, maxKept int64) resource {
		r := resource{controller: c}
		groups := c.lineage("/sys/fs/cgroup", string(memberships))
		r.limiter, r.limit = c.tightest(groups)
		r.limit = min(r.limit, physical)
		r.share = r.limit - min(r.limit/3, maxKept)
		if len(groups) == 0 {
			return r
		}
		r.own = groups[0]
		if _, tried := parents[r.own]; !tried {
			parents[r.own] = delegate(r.own)
		}
		if parent := parents[r.own]; parent != "" && c.setLimit(parent, r.share) == nil {
			r.commands = parent
		}
		return r
	}
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it cannot fail
	threads, _ := os.ReadFile("/proc/sys/kernel/pid_max")
	most, err := strconv.ParseInt(string(threads[:max(0, len(threads)-1)]), 10, 64)
	if err != nil {
		most = unlimited
	}
	h := resources{
		memory: find(memory, int64(info.Totalram)*int64(info.Unit), maxMemoryKept),
		tasks:  find(tasks, most, maxTasksKept),
	}
	if h.tasks.limiter != "" && h.tasks.commands == "" {
		startSpareThreads()
	}
	return h
})

// tasksLeft returns how many more can start, and how few is too few.
func (h resources) tasksLeft() (left, floor int64) {
	floor = (h.tasks.limit - h.tasks.share) / 3
	used, err := strconv.ParseInt(h.tasks.limiter.read("pids.current"), 10, 64)
	if err != nil {
		return unlimited, floor
	}
	return h.tasks.limit - used, floor
}

// timesMet counts the times that a command's group, or failing that the daemon's, has met the limit.
func (r resource) timesMet(own group) int64 {
	switch {
	case own != "":
		return r.met(own)
	case r.name == tasks.name && r.limiter != r.own:
		return r.met(r.own) + r.met(r.limiter) // kernels differ in where they count
	case r.name == memory.name && r.own.read(r.events...) == "":
		whole, _ := os.ReadFile("/proc/vmstat")
		return field(string(whole), r.event)
	}
	return r.met(r.own)
}

// startSpareThreads has Go start threads now, which it then keeps. It dies if it needs one that it
// cannot start, and a command can take the last tasks before the monitor's next look.
func startSpareThreads() {
	var locked, done sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
