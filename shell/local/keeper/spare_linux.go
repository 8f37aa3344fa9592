package keeper

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// spareDelay leaves the processors to the result of the command that has just ended.
const spareDelay = 10 * time.Millisecond

// spare is a shell that has started, fenced in as the last command was, and
// waits for a line on its input. A shell's start is most of a short command's time.
type spare struct {
	process
	like  Request
	input int
}

// startSpare may fail quietly: the next command then starts its own shell, and reports why not.
func (k *keeper) startSpare(like Request) {
	if like.Line == nil {
		return
	}
	like.Argv, like.Dir = [][]byte{like.Argv[0], []byte("-s")}, []byte("/") // elsewhere it would hold a mount busy
	if p, err := k.spawn(like, unix.Stdin); err == nil {
		k.spare = &spare{process{p.pid, p.argv, p.pipes[:1]}, like, p.pipes[1]}
	}
}

// useSpare hands r to the spare, if a new shell would be no different.
func (k *keeper) useSpare(r Request) (process, bool) {
	s := k.spare
	if s == nil || r.Line == nil || !bytes.Equal(r.Path, s.like.Path) || !slices.EqualFunc(r.Env, s.like.Env, bytes.Equal) ||
		!bytes.Equal(r.Policy, s.like.Policy) || r.Policy != nil && k.fence.Stale() {
		return process{}, false
	}
	if _, err := unix.Write(s.input, r.Line); err != nil { // it has died, and read nothing
		return process{}, false
	}
	unix.Close(s.input)
	k.spare = nil
	return s.process, true
}

func (k *keeper) dropSpare() {
	s := k.spare
	if k.spare = nil; s == nil {
		return
	}
	_ = unix.Kill(s.pid, unix.SIGKILL)
	closeAll(append(s.pipes, s.input))
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(s.pid, nil, 0, nil)
	}
}
