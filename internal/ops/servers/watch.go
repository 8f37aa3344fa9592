package servers

import (
	"context"
	"sync"
	"time"

	"gateway/config"
	"gateway/shell/ssh"
)

const (
	// freshFor keeps an open page from filling the servers' logs with checks.
	freshFor     = 30 * time.Second
	checksAtOnce = 64
)

// Checker is what a [Watch] needs of an [ssh.Pool].
type Checker interface {
	Check(ctx context.Context, cfg *config.Config, servers []*config.Server) []ssh.Status
}

// Watch keeps the last report of each server, for callers that cannot wait for the slowest.
// It checks only when it is asked.
type Watch struct {
	pool  Checker
	slots chan struct{}

	mu   sync.Mutex
	seen map[string]*watched // by route
}

type watched struct {
	last    Report
	running chan struct{} // closed when the check that is under way ends; nil if there is none
}

// NewWatch returns a Watch that checks over the pool's connections.
func NewWatch(pool Checker) *Watch {
	return &Watch{pool: pool, slots: make(chan struct{}, checksAtOnce)}
}

// Reports starts a check of each server whose report is stale, and waits for those for at most patience.
// A check that takes longer goes on until the pool's time limit or the end of ctx, and a later call has its result.
func (w *Watch) Reports(ctx context.Context, cfg *config.Config, patience time.Duration) []Report {
	all, running := w.refresh(ctx, cfg)
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, done := range running {
		select {
		case <-done:
		case <-waiting.Done():
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	reports := make([]Report, len(all))
	for i, s := range cfg.Servers {
		reports[i] = all[i].last
		reports[i].Entry = EntryOf(s)
	}
	return reports
}

// refresh forgets the servers that cfg does not have, and returns the rest in its order.
func (w *Watch) refresh(ctx context.Context, cfg *config.Config) (all []*watched, running []chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := make(map[string]*watched, len(cfg.Servers))
	for _, s := range cfg.Servers {
		route := s.Route()
		one := w.seen[route]
		if one == nil {
			one = &watched{last: Report{State: Checking}}
		}
		if one.running == nil && time.Since(one.last.Checked) > freshFor {
			one.running = make(chan struct{})
			go w.check(ctx, cfg, s, one)
		}
		if one.running != nil {
			running = append(running, one.running)
		}
		seen[route], all = one, append(all, one)
	}
	w.seen = seen
	return all, running
}

func (w *Watch) check(ctx context.Context, cfg *config.Config, s *config.Server, one *watched) {
	w.slots <- struct{}{}
	report := reportOf(w.pool.Check(ctx, cfg, []*config.Server{s})[0])
	<-w.slots

	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil { // a check that was cut short says nothing of the server
		one.last = report
	}
	close(one.running)
	one.running = nil
}
