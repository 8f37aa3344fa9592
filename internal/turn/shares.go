package turn

import (
	"fmt"
	"sync"

	"gateway/config"
	"gateway/internal/store"
)

// A holder may take another worker while it has fewer than its weight times those that are free. So a
// person alone gets half of the workers, the next one half of the rest, and someone who has none finds one.
const (
	personWeight = 1
	groupWeight  = 3 // an agent, a provider or a channel gets three quarters, if it has rivals

	// One worker in this many is kept for turns that need no model.
	commandPart = 16
)

// holder is someone or something that has a share of the workers.
type holder struct {
	kind    holderKind
	channel string
	name    string
	// Commands are counted apart, so that they never wait for their sender's questions to a model.
	needsModel bool
}

type holderKind int

const (
	nobody holderKind = iota
	person
	channelOf
	agentOf
	providerOf
)

// seat is a worker, with the shares that it counts against.
type seat [4]holder

// rivals knows, of one config, which groups have others to leave room for.
type rivals struct {
	config    *config.Config
	channels  bool
	providers map[string]string // by agent; nil if there is one provider
}

func rivalsIn(cfg *config.Config) rivals {
	r, distinct, chats := rivals{config: cfg, providers: map[string]string{}}, map[string]bool{}, 0
	for _, a := range cfg.Agents {
		if len(a.Models) > 0 {
			r.providers[a.Key] = fmt.Sprint(a.Models[0].Provider, " ", a.Models[0].BaseURL)
			distinct[r.providers[a.Key]] = true
		}
	}
	if len(distinct) < 2 {
		r.providers = nil
	}
	for _, ch := range cfg.Channels {
		if ch.Name != config.Console { // it has one person, and is nearly always there
			chats++
		}
	}
	r.channels = chats > 1
	return r
}

func (r rivals) seat(d store.Demand) (s seat) {
	s[0] = holder{person, d.Channel, d.Sender, d.NeedsModel}
	if r.channels {
		s[1] = holder{channelOf, d.Channel, "", d.NeedsModel}
	}
	if d.NeedsModel && len(r.config.Agents) > 1 {
		s[2] = holder{agentOf, "", d.Agent, true}
	}
	if d.NeedsModel && r.providers != nil {
		s[3] = holder{providerOf, "", r.providers[d.Agent], true}
	}
	return s
}

// shares divides the workers, so that nobody can take those that others need. It is safe for concurrent use.
type shares struct {
	config  func() *config.Config // the newest
	reserve int                   // for commands
	freed   chan struct{}         // ready when a worker has been given back

	mu     sync.Mutex
	free   int
	held   map[holder]int
	rivals rivals
}

func newShares(workers int, newest func() *config.Config) *shares {
	return &shares{
		config: newest, reserve: min(max(workers/commandPart, 1), workers-1), freed: make(chan struct{}, 1),
		free: workers, held: map[holder]int{},
	}
}

// take returns a worker for a turn, unless one of its shares is used up.
func (s *shares) take(d store.Demand) (seat, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sit(d)
}

func (s *shares) sit(d store.Demand) (seat, bool) {
	room := s.free
	if d.NeedsModel {
		room -= s.reserve
	}
	if room < 1 {
		return seat{}, false
	}
	if cfg := s.config(); cfg != s.rivals.config {
		s.rivals = rivalsIn(cfg)
	}
	wanted := s.rivals.seat(d)
	for _, h := range wanted {
		weight := groupWeight
		if h.kind == person {
			weight = personWeight
		}
		if held := s.held[h]; held > 0 && (held >= weight*room || room == 1) {
			return seat{}, false
		}
	}
	s.count(wanted, 1)
	return wanted, true
}

func (s *shares) count(taken seat, n int) {
	s.free -= n
	for _, h := range taken {
		if s.held[h] += n; s.held[h] == 0 || h.kind == nobody {
			delete(s.held, h)
		}
	}
}

// trade moves a worker to the shares of another demand, if they have room.
func (s *shares) trade(have *seat, d store.Demand) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(*have, -1)
	next, ok := s.sit(d)
	if !ok {
		s.count(*have, 1)
		return false
	}
	*have = next
	s.ring()
	return true
}

// giveBack frees a worker.
func (s *shares) giveBack(taken seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(taken, -1)
	s.ring()
}

func (s *shares) ring() {
	select {
	case s.freed <- struct{}{}:
	default:
	}
}
