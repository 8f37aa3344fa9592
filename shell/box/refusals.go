package box

import (
	"cmp"

	"gateway/config"
)

// Refusals collects what a back end was asked for and cannot do.
type Refusals struct {
	Environment config.Environment
	Findings    config.Findings
}

// If refuses what, when it was asked for. The finding points at key, such as "resources.cpu", if that is written.
func (r *Refusals) If(key string, asked bool, what, remedy string) {
	if e := r.Environment; asked {
		r.Findings.Errorf(cmp.Or(e.Origin.Of(key), e.Pos), "the %s back end cannot %s; %s", e.Backend, what, remedy)
	}
}
