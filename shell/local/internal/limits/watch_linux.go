package limits

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// shortage is why the monitor ended a command.
type shortage int

const (
	outOfTasks shortage = iota + 1
	outOfSpace
)

// Watched is a running command, and what stood when it started.
type Watched struct {
	Command
	memory, tasks account
	free, floor   int64    // of disk space
	endedFor      shortage // guarded by the monitor's lock
}

// account is a command's use of a resource.
type account struct {
	group group // its own, or ""
	met   int64 // the times that the limit had been met before
}

// Admit returns why no command should start now, or nil.
func Admit(f Folder) error {
	f.holdReserve(f.space())
	h := host()
	if left, floor := h.tasksLeft(); left < floor {
		return fmt.Errorf("the limit of %d processes and threads is nearly reached; try again when other commands have ended", h.tasks.limit)
	}
	return nil
}

// Watch puts a command behind the daemon in every queue. The caller must call [Watched.End].
// A step that fails, as when the command has ended already, leaves the others in force.
func Watch(c Command) *Watched {
	h, w := host(), &Watched{Command: c}
	_ = writeSetting(proctree.Path(c.PID, "oom_score_adj"), "1000")
	if limit, ok := processLimit(); ok {
		lower(c.PID, unix.RLIMIT_NPROC, limit)
	}
	w.memory.group = h.memory.enter(c.PID)
	w.tasks.group = h.tasks.enter(c.PID)
	if w.tasks.group != "" {
		_ = tasks.setLimit(w.tasks.group, h.tasks.forOne())
	}
	w.memory.met, w.tasks.met = h.memory.timesMet(w.memory.group), h.tasks.timesMet(w.tasks.group)

	// On a disk that is nearly full, commands must still run, or none could clear it.
	if w.free, w.floor = c.Folder.space(); w.free < w.floor {
		lower(c.PID, unix.RLIMIT_FSIZE, uint64(w.largestFile()))
	}
	left, floor := h.tasksLeft()
	watcher.add(w, min(pauseFor(left-floor, tasksPerSecond), pauseFor(w.free-w.floor, bytesPerSecond)))
	return w
}

// enter moves a process to a group of its own, and returns that or "".
func (r resource) enter(pid int) group {
	if r.commands == "" {
		return ""
	}
	g := r.commands.child(strconv.Itoa(pid))
	if g.make() != nil {
		return ""
	}
	_ = g.add(pid)
	return g
}

// forOne is how much one command may have, which leaves some for the others.
func (r resource) forOne() int64 { return r.share - r.share/4 }

// processLimit is a command's part of the daemon's `ulimit -u`, which counts all the user's tasks.
func processLimit() (uint64, bool) {
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &own) != nil || own.Cur == unix.RLIM_INFINITY {
		return 0, false
	}
	return own.Cur - min(own.Cur/3, maxTasksKept), true
}

func lower(pid, resource int, limit uint64) {
	var now unix.Rlimit
	if unix.Prlimit(pid, resource, nil, &now) == nil {
		_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: min(now.Cur, limit), Max: min(now.Max, limit)}, nil)
	}
}

func (w *Watched) largestFile() int64 { return w.free / 4 }

// muchSpace is how much a command must take to be blamed for a full disk.
func (w *Watched) muchSpace() int64 { return min(w.floor, w.free) / 2 }

// tookSpace reports whether the disk is nearly full, and has lost much since the command started.
func (w *Watched) tookSpace(free int64) bool { return free < w.floor && w.free-free > w.muchSpace() }

// End frees what the command has taken from the store, and says which limits it met.
func (w *Watched) End(s Symptoms) []string {
	watcher.remove(w)
	defer removeGroups(slices.DeleteFunc([]group{w.memory.group, w.tasks.group}, func(g group) bool { return g == "" }))
	h := host()
	rose := func(r resource, a account, symptom bool) bool {
		return (a.group != "" || symptom) && r.timesMet(a.group) > a.met
	}

	var met []string
	if rose(h.memory, w.memory, s.Killed && w.endedFor == 0) {
		limit := h.memory.limit
		if w.memory.group != "" {
			limit = h.memory.share
		}
		met = append(met, fmt.Sprintf("Memory ran out (the limit is %d MiB), and the kernel ended a process of this command. "+
			"Use fewer workers or less data at once.", limit>>20))
	}

	const fewer = " Start fewer at once."
	switch userLimit, limited := processLimit(); {
	case w.endedFor == outOfTasks:
		met = append(met, fmt.Sprintf("The command was ended for taking nearly all of the %d processes and threads that are allowed.", h.tasks.limit)+fewer)
	case rose(h.tasks, w.tasks, s.CannotFork):
		limit := h.tasks.limit
		if w.tasks.group != "" {
			limit = h.tasks.forOne()
		}
		met = append(met, fmt.Sprintf("The command met the limit of %d processes and threads.", limit)+fewer)
	case s.CannotFork && limited && os.Getuid() != 0:
		met = append(met, fmt.Sprintf("This user may have %d processes and threads while a command runs (`ulimit -u`).", userLimit)+fewer)
	}

	free, _ := w.Folder.space()
	switch {
	case w.endedFor == outOfSpace:
		met = append(met, "The command was ended for filling the disk that holds $HOME and $TMPDIR."+w.relieveDisk())
	case w.tookSpace(free):
		met = append(met, "The disk that holds $HOME and $TMPDIR filled up while the command ran."+w.relieveDisk())
	case s.TooLarge && w.free < w.floor:
		met = append(met, fmt.Sprintf("The disk that holds $HOME and $TMPDIR is nearly full, so a file may have only %d KiB. "+
			"Remove large files from the workspace or $HOME.", w.largestFile()>>10))
	}
	return met
}

// relieveDisk makes room for the store, and says what it did.
func (w *Watched) relieveDisk() string {
	w.Folder.Reclaim()
	free, floor := w.Folder.space()
	if free < 2*floor {
		return fmt.Sprintf(" $TMPDIR was emptied, and only %d MiB are free: remove large files from the workspace or $HOME.", free>>20)
	}
	return " $TMPDIR was emptied."
}
