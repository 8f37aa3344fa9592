package local

import (
	"slices"
	"sync"

	"gateway/shell/local/internal/sockets"
)

// maxShared is how many of a command's servers, the newest, its conversation can reach.
const maxShared = 256

// shared belongs to the process, as ports do to the host: a job's server outlives the [Runner] that a reload replaces.
var shared servers

// servers knows the servers that running commands have started.
type servers struct {
	mu sync.Mutex
	of map[*gate][]sockets.Server
}

func (s *servers) offer(g *gate, server sockets.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g.Conversation == "" || slices.Contains(s.of[g], server) {
		return
	}
	if s.of == nil {
		s.of = map[*gate][]sockets.Server{}
	}
	older := s.of[g]
	s.of[g] = append(older[max(0, len(older)+1-maxShared):], server)
}

func (s *servers) withdraw(g *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.of, g)
}

// allows reports whether a command of g's conversation started server.
func (s *servers) allows(g *gate, server sockets.Server) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, list := range s.of {
		if owner.Conversation == g.Conversation && slices.Contains(list, server) {
			return true
		}
	}
	return false
}
