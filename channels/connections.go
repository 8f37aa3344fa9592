package channels

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"

	"go.uber.org/zap"
)

const maxConnections = 512

// BoundConnections keeps a server to 512 connections, and to an eighth of the files that the process may open, so that
// strangers cannot take those that chat and commands need. A new connection displaces the one that has been idle longest.
func BoundConnections(server *http.Server, log *zap.Logger) {
	b := &connections{limit: maxConnections, open: map[net.Conn]bool{}}
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		b.limit = int(min(maxConnections, files.Cur/8))
	}
	b.full = sync.OnceFunc(func() {
		log.Warn("a listener has all the connections that it may, and closes idle ones to make room", zap.Int("limit", b.limit))
	})
	server.ConnState = b.track
}

type connections struct {
	limit int
	full  func()

	mu   sync.Mutex
	open map[net.Conn]bool
	idle []net.Conn // oldest first
}

func (b *connections) track(c net.Conn, state http.ConnState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = slices.DeleteFunc(b.idle, func(other net.Conn) bool { return other == c })
	switch state {
	case http.StateNew:
		b.open[c], b.idle = true, append(b.idle, c)
	case http.StateIdle:
		b.idle = append(b.idle, c)
	case http.StateClosed, http.StateHijacked:
		delete(b.open, c)
	case http.StateActive:
	}
	for len(b.open) > b.limit && len(b.idle) > 0 { // if all the others are at work, it is the new one that goes
		b.full()
		_ = b.idle[0].Close()
		delete(b.open, b.idle[0])
		b.idle = b.idle[1:]
	}
}
