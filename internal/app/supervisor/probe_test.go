package supervisor

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

type probes []error

func (p *probes) Probe(context.Context) (err error) {
	err, *p = (*p)[0], (*p)[1:]
	return err
}

func TestOnlyTwoFailedProbesInARowEndARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("no route")
		script := &probes{nil, down, nil, down, down}
		err := whileInReach(t.Context(), script, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		if !errors.Is(err, errOutOfReach) || len(*script) > 0 {
			t.Errorf("got %v, with %d probes left", err, len(*script))
		}
	})
}
