package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
)

// startEnvironment makes t's environment, installs its packages and runs its
// setup. It returns a function that removes it. After a failure nothing is left.
func (p *Pool) startEnvironment(ctx context.Context, t Target, announce func(string)) (shell.Runner, func() error, error) {
	if err := Validate(t.Channel).Err(); err != nil {
		return nil, nil, err
	}
	s := box.Spec{
		Environment: definition(t.Channel),
		Name:        "gateway-" + strings.ToLower(rand.Text()[:16]),
		Instance:    p.opts.Instance,
		Dir:         p.opts.Dir,
		Workspace:   t.Config.Gateway.Workspace,
		Sandbox:     t.Channel.Sandbox,
		Private:     t.Config.Private,
		Variables:   t.Config.Environ(),
	}
	log := p.logFor(t).With(zap.String("backend", s.Backend), zap.String("environment", s.Name))
	var masker secret.Masker
	masker.Add(t.Config.Secrets...)
	record, err := p.newRecord(s.Name, s.Backend)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot prepare the %s environment: %w", s.Backend, err)
	}

	backend, began := backendNamed(s.Backend), time.Now()
	announce("starting " + Describe(t.Channel))
	runner, err := preparer{log, masker.Mask, announce}.start(ctx, backend, s)
	nothingMade := errors.Is(err, box.ErrNothingMade)
	remove := func() error {
		if runner != nil {
			defer runner.Close()
		}
		if nothingMade {
			return record.discard()
		}
		err := record.remove(context.WithoutCancel(ctx), backend, s)
		if err == nil {
			log.Info("environment removed")
		}
		return err
	}
	if err != nil {
		err = fmt.Errorf("cannot prepare the %s environment: %w", s.Backend, errors.Join(err, remove()))
		log.Error("environment failed", zap.Error(err))
		return nil, nil, err
	}
	log.Info("environment ready", zap.Duration("took", time.Since(began)))
	return runner, remove, nil
}

// preparer runs the steps that a back end asks for.
type preparer struct {
	log      *zap.Logger
	mask     func(string) string
	announce func(string)
}

// start starts a box. Each step has its own time limit, and so has each stretch
// of the back end's work between steps, such as the pull of an image.
func (p preparer) start(ctx context.Context, backend box.Backend, s box.Spec) (shell.Runner, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(stepTimeout, func() { cancel(fmt.Errorf("no progress for %s", stepTimeout)) })
	defer limit.Stop()
	return backend.Start(ctx, s, func(ctx context.Context, r shell.Runner, steps ...box.Step) error {
		limit.Stop()
		defer limit.Reset(stepTimeout)
		ctx, done := context.WithCancel(ctx)
		var renewing sync.WaitGroup
		defer renewing.Wait()
		defer done()
		renewing.Go(func() { keepAlive(ctx, r, p.log) })
		for _, step := range steps {
			if err := p.run(ctx, r, step); err != nil {
				return err
			}
		}
		return nil
	})
}

// renew extends the life of r's box, if it has one that can end.
func renew(ctx context.Context, r shell.Runner) error {
	if renewer, ok := r.(box.Renewer); ok {
		return renewer.Renew(ctx)
	}
	return nil
}

// keepAlive renews r until ctx ends, or reports that its box has gone.
func keepAlive(ctx context.Context, r shell.Runner, log *zap.Logger) (gone bool) {
	tick := time.NewTicker(box.RenewEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-tick.C:
		}
		if err := renew(ctx, r); errors.Is(err, shell.ErrNotSent) {
			return true
		} else if err != nil && ctx.Err() == nil {
			log.Warn("cannot extend the environment's lifetime", zap.Error(err))
		}
	}
}
