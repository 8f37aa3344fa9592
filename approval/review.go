package approval

import (
	"time"

	"gateway/internal/store"
)

// Review is [Policy.Judge] for an action that may be stored. It fills in how
// a command would be confined, and for how long it may run.
func (p Policy) Review(asker Asker, names []string, dangerous bool, a *store.Action, grants []store.Grant, now time.Time) Verdict {
	call := Call{Names: names, Dangerous: dangerous, Script: a.Script, Dir: a.Dir, Unconfined: a.WantsUnconfined, ReadOnly: a.WantsReadOnly}
	if a.Named {
		if call.Named = p.Channel.Command(a.Tool); call.Named == nil || call.Named.Shown != a.Script {
			return Verdict{Outcome: Deny, Why: "/" + a.Tool + " has been changed or removed"}
		}
	}
	v := p.Judge(asker, call, grants, now)
	if a.Fence = p.Fence(v.Mode); a.Script == "" {
		return v
	}
	a.Mode, a.Confinement = string(v.Mode), p.Confinement(v.Mode)
	if limit := p.Channel.Shell.Timeout; a.Timeout <= 0 || !a.Named && a.Timeout > limit {
		a.Timeout = limit
	}
	return v
}
