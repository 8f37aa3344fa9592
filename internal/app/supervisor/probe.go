package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gateway/channels"
	"gateway/internal/wait"
)

const probeEvery = time.Minute

var errOutOfReach = errors.New("this replica cannot reach the platform")

// whileInReach calls run, and ends it with [errOutOfReach] once two probes in a row have failed.
func whileInReach(ctx context.Context, p channels.Prober, run func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var probing sync.WaitGroup
	defer probing.Wait()
	defer stop(nil)
	probing.Go(func() {
		for wait.Sleep(ctx, probeEvery) {
			if p.Probe(ctx) == nil || !wait.Sleep(ctx, stuckAfter) {
				continue
			}
			if err := p.Probe(ctx); err != nil {
				stop(fmt.Errorf("%w: %w", errOutOfReach, err))
			}
		}
	})
	err := run(ctx)
	if cause := context.Cause(ctx); errors.Is(cause, errOutOfReach) {
		return cause
	}
	return err
}
