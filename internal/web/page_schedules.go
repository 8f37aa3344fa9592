package web

import (
	"net/http"
	"time"

	"gateway/config"
	"gateway/internal/inbox"
)

// shownSchedule is a schedule, with its secrets masked, and when it fires next.
type shownSchedule struct {
	config.Schedule
	due time.Time // zero if it never does
}

// schedules shows a person only those of a channel that they own, since schedules are part of the config.
func (p pages) schedules(r *http.Request) (view, error) {
	c := callerOf(r)
	var list []shownSchedule
	for _, s := range p.Daemon.Config().Schedules {
		if !c.is(operator) && (s.Channel != c.channel() || c.policy.Operator() != c.who.ID) {
			continue
		}
		due, err := inbox.NextFiring(p.Store.Read(r.Context()), s, time.Now())
		if err != nil {
			return view{}, err
		}
		s.Prompt, s.Command = p.Mask.Mask(s.Prompt), p.Mask.Mask(s.Command)
		list = append(list, shownSchedule{s, due})
	}
	return schedulesView(list, c.is(operator)), nil
}
