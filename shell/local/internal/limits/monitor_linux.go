package limits

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

// The monitor looks again before what is left could have gone at these rates.
const (
	tasksPerSecond = 20_000
	bytesPerSecond = 4 << 30

	minPause = 5 * time.Millisecond
	maxPause = time.Second
	// searchPause spares the CPU while something stays low and no command is to blame.
	searchPause = 50 * time.Millisecond
)

// monitor ends the command that is about to take the last tasks or disk space.
// It runs on a timer, only while there are commands, so a short one costs it nothing.
type monitor struct {
	mu      sync.Mutex
	watched []*Watched
	timer   *time.Timer
	due     time.Time // zero while the timer is not set
}

var watcher monitor

func (m *monitor) add(w *Watched, pause time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched = append(m.watched, w)
	m.lookWithin(pause)
}

// remove returns once the monitor has done with w.
func (m *monitor) remove(w *Watched) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched = slices.DeleteFunc(m.watched, func(other *Watched) bool { return other == w })
}

func (m *monitor) lookWithin(pause time.Duration) {
	due := time.Now().Add(pause)
	if !m.due.IsZero() && m.due.Before(due) {
		return
	}
	if m.due = due; m.timer == nil {
		m.timer = time.AfterFunc(pause, m.look)
	} else {
		m.timer.Reset(pause)
	}
}

func pauseFor(spare, perSecond int64) time.Duration {
	return max(minPause, time.Duration(min(spare, perSecond))*maxPause/time.Duration(perSecond))
}

func (m *monitor) look() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.due = (time.Time{}); len(m.watched) == 0 {
		return
	}
	all := sync.OnceValue(proctree.Descendants)
	var inVain bool

	left, floor := host().tasksLeft()
	pause := pauseFor(left-floor, tasksPerSecond)
	if left < floor {
		inVain = !m.endLargest(all(), outOfTasks, func(_ *Watched, family []proctree.Process) int64 {
			var threads int64
			for _, p := range family {
				threads += int64(p.Threads)
			}
			return threads - floor // a small command is not the cause
		})
	}

	var low bool
	spaces := map[Folder]int64{}
	for _, w := range m.watched {
		if _, seen := spaces[w.Folder]; !seen {
			spaces[w.Folder], _ = w.Folder.space()
		}
		low = low || w.tookSpace(spaces[w.Folder])
		if w.free >= w.floor { // else its files are capped already
			pause = min(pause, pauseFor(spaces[w.Folder]-w.floor, bytesPerSecond))
		} else {
			pause = min(pause, searchPause)
		}
	}
	if low {
		inVain = !m.endLargest(all(), outOfSpace, func(w *Watched, family []proctree.Process) int64 {
			if !w.tookSpace(spaces[w.Folder]) {
				return 0
			}
			return w.Folder.written(family) - w.muchSpace()
		})
	}
	if inVain {
		pause = max(pause, searchPause)
	}
	m.lookWithin(pause)
}

// endLargest kills the command that weighs most, if any weighs more than nothing. It does not
// ask the command's keeper, which would give it two more seconds and might need a thread.
func (m *monitor) endLargest(all []proctree.Process, why shortage, weigh func(*Watched, []proctree.Process) int64) bool {
	var victim *Watched
	var members []proctree.Process
	var most int64
	for _, w := range m.watched {
		family := familyOf(w.Keeper, all)
		if weight := weigh(w, family); weight > most {
			victim, members, most = w, family, weight
		}
	}
	if victim == nil {
		return false
	}
	victim.endedFor = why
	groups := map[int]bool{}
	for _, p := range members {
		// By group, which a fork cannot outrun. A command has a session of its own, so its groups hold nobody else.
		if p.Group > 1 && p.Group != victim.Keeper && !groups[p.Group] {
			groups[p.Group] = true
			_ = unix.Kill(-p.Group, unix.SIGKILL)
		}
	}
	return true
}

// familyOf picks what descends from a keeper out of a list that has parents first.
func familyOf(keeper int, all []proctree.Process) []proctree.Process {
	var family []proctree.Process
	ids := map[int]bool{keeper: true}
	for _, p := range all {
		if ids[p.Parent] {
			ids[p.ID], family = true, append(family, p)
		}
	}
	return family
}
