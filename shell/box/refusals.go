package box

import "fmt"

// Refusals collects what a back end was asked for and cannot do.
type Refusals struct {
	Backend string
	Errors  []error
}

// If refuses what, when it was asked for.
func (r *Refusals) If(asked bool, what, remedy string) {
	if asked {
		r.Errors = append(r.Errors, fmt.Errorf("the %s back end cannot %s; %s", r.Backend, what, remedy))
	}
}
