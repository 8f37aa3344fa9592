package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

const (
	maxNamed     = 20
	maxNameRunes = 100
	killInterval = 10 * time.Millisecond
)

// family is a command's first process, the leader, and all that came of it.
type family struct {
	leader     int
	argv       [][]byte
	status     unix.WaitStatus // the leader's, once it is gone
	leaderGone chan struct{}
	allGone    chan struct{}
}

func watch(leader int, argv [][]byte) *family {
	f := &family{leader: leader, argv: argv, leaderGone: make(chan struct{}), allGone: make(chan struct{})}
	go f.reap()
	return f
}

// reap collects children, born and adopted, until the kernel says that there are none.
func (f *family) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			close(f.allGone)
			return
		}
		if pid != f.leader || closed(f.leaderGone) {
			continue
		}
		f.status = status
		// Settle the usual case before waking anyone, which spares a search of /proc.
		alone := childless()
		if alone {
			close(f.allGone)
		}
		close(f.leaderGone)
		if alone {
			return
		}
	}
}

func childless() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil); pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
	}
}

func (f *family) code() int {
	switch {
	case !closed(f.leaderGone) && !closed(f.allGone):
		return 128 + int(unix.SIGKILL)
	case f.status.Signaled():
		return 128 + int(f.status.Signal())
	default:
		return f.status.ExitStatus()
	}
}

// end stops whatever still runs, and names it.
func (f *family) end() []string {
	if closed(f.allGone) {
		return nil
	}
	members := proctree.Descendants()
	names := f.describe(members, "")
	f.signal(members, unix.SIGTERM)
	f.signal(members, unix.SIGCONT)

	giveUp := time.After(StopLimit)
	for wait := Grace; ; wait = killInterval {
		select {
		case <-f.allGone:
			return names
		case <-time.After(wait):
			f.signal(proctree.Descendants(), unix.SIGKILL)
		case <-giveUp: // stuck in the kernel, or another user's by way of sudo
			return append(names, f.describe(proctree.Descendants(), " (could not be ended)")...)
		}
	}
}

// signal goes by process group, which a fork cannot outrun. The command has a
// session of its own, so its groups hold nobody else.
func (f *family) signal(members []proctree.Process, sig unix.Signal) {
	groups := map[int]bool{}
	if !closed(f.leaderGone) {
		groups[f.leader] = true
	}
	for _, p := range members {
		groups[p.Group] = true
	}
	for group := range groups {
		if group > 1 {
			_ = unix.Kill(-group, sig)
		}
	}
}

func (f *family) describe(members []proctree.Process, note string) []string {
	own := append(bytes.Join(f.argv, []byte{0}), 0)
	var names []string
	for i, p := range members {
		if len(names) == maxNamed {
			return append(names, fmt.Sprintf("%d more%s", len(members)-i, note))
		}
		if p.Zombie {
			continue
		}
		name := p.Name
		line, _ := os.ReadFile(proctree.Path(p.ID, "cmdline"))
		if bytes.Equal(line, own) && p.ID == f.leader && note == "" {
			continue // the shell is the command itself
		} else if len(line) > 0 && !bytes.Equal(line, own) {
			name = strings.Join(strings.FieldsFunc(string(line), func(r rune) bool { return r <= ' ' }), " ")
		}
		names = append(names, fmt.Sprintf("%.*s%s", maxNameRunes, name, note))
	}
	return names
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
