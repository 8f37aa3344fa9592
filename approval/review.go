package approval

import (
	"slices"
	"time"

	"gateway/config"
	"gateway/internal/store"
)

// Review is [Policy.Judge] for an action that may be stored. It fills in how
// a command would be confined, and for how long it may run.
func (p Policy) Review(asker Asker, names []string, dangerous bool, a *store.Action, grants []store.Grant, now time.Time) Verdict {
	call := Call{Names: names, Dangerous: dangerous, Script: a.Script, Dir: a.Dir, Unconfined: a.WantsUnconfined, ReadOnly: a.WantsReadOnly}
	if a.Named {
		i := slices.IndexFunc(p.Channel.Commands, func(c config.Command) bool { return c.Name == a.Tool && c.Run == a.Script })
		if i < 0 {
			return Verdict{Outcome: Deny, Why: "/" + a.Tool + " has been changed or removed"}
		}
		call.Named = &p.Channel.Commands[i]
	}
	v := p.Judge(asker, call, grants, now)
	if a.Script == "" {
		return v
	}
	a.Mode, a.Confinement, a.Fence = string(v.Mode), p.Confinement(v.Mode), p.Fence(v.Mode)
	if limit := p.Channel.Shell.Timeout; a.Timeout <= 0 || !a.Named && a.Timeout > limit {
		a.Timeout = limit
	}
	return v
}
