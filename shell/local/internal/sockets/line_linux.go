package sockets

import (
	"context"
	"encoding/json"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// errDaemonGone is what a call fails with when there is nobody to judge it.
const errDaemonGone = unix.ENETDOWN

// line carries one command's questions to the daemon.
type line struct {
	file   *os.File
	listen sync.Once // most commands never ask
	gone   chan struct{}

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan Answer
}

// newLine also returns the daemon's end.
func newLine() (*line, int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	file := os.NewFile(uintptr(pair[0]), "questions")
	return &line{file: file, gone: make(chan struct{}), waiting: map[uint64]chan Answer{}}, pair[1], nil
}

// ask waits for as long as the daemon takes, which may be until a person decides.
func (l *line) ask(ctx context.Context, q Question) (Answer, error) {
	l.listen.Do(func() { go l.receive() })
	answered := make(chan Answer, 1)
	l.mu.Lock()
	l.last++
	q.ID, l.waiting[l.last] = l.last, answered
	l.mu.Unlock()
	defer l.take(q.ID)

	packet, _ := json.Marshal(q)
	if _, err := l.file.Write(packet); err != nil {
		return Answer{}, errDaemonGone
	}
	select {
	case a := <-answered:
		if a.Errno != 0 {
			return Answer{}, a.Errno
		}
		return a, nil
	case <-l.gone:
		return Answer{}, errDaemonGone
	case <-ctx.Done():
		return Answer{}, unix.ECONNABORTED
	}
}

func (l *line) take(id uint64) chan Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answered := l.waiting[id]
	delete(l.waiting, id)
	return answered
}

// receive ends when either side closes the line.
func (l *line) receive() {
	defer close(l.gone)
	packet := make([]byte, MaxPacket)
	for {
		var a Answer
		if n, err := l.file.Read(packet); err != nil || json.Unmarshal(packet[:n], &a) != nil {
			return
		}
		if answered := l.take(a.ID); answered != nil {
			answered <- a
		}
	}
}
