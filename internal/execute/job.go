package execute

import (
	"context"
	"time"

	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/internal/wait"
)

// A running command's last lines are copied to the store, where any replica can read them. A quick one never pays for that.
const (
	tailDelay = time.Second
	tailLines = 100
)

// approveJob leaves a background call's request approved. The caller hands it to a job,
// which makes the same call again with InJob set, and so takes it the rest of the way.
func (a *attempt) approveJob(ctx context.Context, p *plan) (Result, error) {
	if a.Request == nil {
		if err := a.commit(ctx, p, func(tx *store.Tx) error { return a.open(tx, p) }); err != nil {
			return Result{}, err
		}
	}
	return Result{Request: a.Request.ID, Background: a.Request.Limits.Timeout}, nil
}

// shareTail keeps the store's copy of a command's last lines current, until stop is called.
func (a *attempt) shareTail(ctx context.Context, s *store.Store, screen Live) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	id, done, shared := a.Request.ID, make(chan struct{}), ""
	timer := time.AfterFunc(tailDelay, func() {
		defer close(done)
		for going := true; going; going = wait.Sleep(ctx, tailDelay) {
			lines := screen.LastLines(tailLines)
			if lines != shared && s.Write(ctx, func(tx *store.Tx) error { return tx.SetTail(id, lines) }) == nil {
				shared = lines // or else the next round tries again
			}
		}
	})
	return func() {
		if cancel(); timer.Stop() {
			return
		}
		<-done
		a.caller.Later(func(tx *store.Tx) error { return tx.SetTail(id, "") })
	}
}

// refuseFurtherJobs spares a person the question about a job that could not start.
func (a *attempt) refuseFurtherJobs(ctx context.Context, p *plan) error {
	if !p.request.Limits.Background || a.Request != nil {
		return nil
	}
	return a.unlessBusy(broker.CheckJobs(p.generation.Store.Read(ctx), &p.request))
}
