package target

import "time"

// idleLimit is how long a place that a vendor bills for is kept with no command.
const idleLimit = time.Hour

// idleHint goes with the first result from the place that follows one which was removed for being idle.
const idleHint = "This is a new sandbox. The last one was removed, with its files, after an hour with no command."

// watchIdle starts the time of a billed place whose last user has gone, and stops it for one that has a user.
// The caller holds p.mu.
func (p *Pool) watchIdle(pl *place) {
	if pl.idle != nil {
		pl.idle.Stop()
		pl.idle = nil
	}
	if !pl.billed || pl.users > 0 || pl.outdated || pl.serves.Load() {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(idleLimit, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if pl.idle == timer && !pl.outdated { // else a user came just in time, or it has gone already
			pl.outdated, p.idled[pl.key] = true, true
			p.endIfUnwanted(pl)
		}
	})
	pl.idle = timer
}

// followsIdle reports, once, whether pl has taken over from a place that was removed for being idle.
func (p *Pool) followsIdle(pl *place) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.idled, pl.key)
	return p.idled[pl.key]
}
