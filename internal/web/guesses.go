package web

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

const (
	maxGuesses  = 10
	guessWindow = time.Minute
	maxGuessers = 4096
)

// guesses limits how many wrong tokens each network may try. The zero value is ready.
type guesses struct {
	mu    sync.Mutex
	tally map[netip.Prefix]tally
}

type tally struct {
	wrong int
	until time.Time
}

// count notes an attempt, and returns how long its sender must wait, if at all.
// A right token waits too, or else a guesser would still learn of it.
func (g *guesses) count(from netip.Addr, right bool, now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	network := g.network(from, now)
	t := g.tally[network]
	if !now.Before(t.until) {
		t = tally{until: now.Add(guessWindow)}
	}
	if t.wrong >= maxGuesses {
		return t.until.Sub(now)
	}
	if !right {
		t.wrong++
		g.tally[network] = t
	}
	return 0
}

// network counts as one all the addresses that one host can choose among, and
// all newcomers while the table is full.
func (g *guesses) network(from netip.Addr, now time.Time) netip.Prefix {
	if g.tally == nil {
		g.tally = map[netip.Prefix]tally{}
	}
	bits := 64
	if from.Is4() && from.IsLoopback() {
		bits = 8
	}
	network, _ := from.Prefix(min(bits, from.BitLen())) // the length is in range
	if _, known := g.tally[network]; !known && len(g.tally) >= maxGuessers {
		maps.DeleteFunc(g.tally, func(_ netip.Prefix, t tally) bool { return !now.Before(t.until) })
		if len(g.tally) >= maxGuessers {
			return netip.Prefix{}
		}
	}
	return network
}
