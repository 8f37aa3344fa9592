package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
)

// stepTimeout bounds each step of preparing, the pull of an image included.
const stepTimeout = 30 * time.Minute

// prepared is the site of a channel that has an environment.
type prepared struct {
	spec     box.Spec
	provider box.Provider
	box      box.Box
	record   record
	log      *zap.Logger
	mask     func(string) string
}

// provision creates an environment, installs its packages and runs its setup.
// After a failure nothing is left.
func (p *Pool) provision(ctx context.Context, t Target, announce func(string)) (site, error) {
	if errs := Validate(t.Channel); len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	spec := box.Spec{
		Environment: definition(t.Channel),
		Name:        "gateway-" + strings.ToLower(rand.Text()[:16]),
		Instance:    p.opts.Instance,
		Workspace:   t.Config.Gateway.Workspace,
		Sandbox:     t.Channel.Sandbox,
		Private:     t.Config.Private,
		Variables:   t.Config.Environ(),
	}
	var masker secret.Masker
	masker.Add(t.Config.Secrets...)
	e := &prepared{
		spec: spec,
		mask: masker.Mask,
		log: p.opts.Log.With(zap.String("channel", t.Channel.Name), zap.String("agent", t.Agent),
			zap.String("backend", spec.Backend), zap.String("environment", spec.Name)),
	}
	began := time.Now()
	if err := e.make(ctx, p, "starting "+Describe(t.Channel), announce); err != nil {
		err = fmt.Errorf("cannot prepare the %s environment: %w", spec.Backend, err)
		e.log.Error("environment failed", zap.Error(err))
		return nil, err
	}
	e.log.Info("environment ready", zap.Duration("took", time.Since(began)))
	return e, nil
}

func (e *prepared) make(ctx context.Context, p *Pool, firstStep string, announce func(string)) (err error) {
	if e.provider, err = kinds[e.spec.Backend].open(e.spec.Variables, p.opts.Dir); err != nil {
		return err
	}
	if e.record, err = p.newRecord(e.spec.Name, e.spec.Backend); err != nil {
		return err
	}
	announce(firstStep)
	createCtx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if e.box, err = e.provider.Create(createCtx, e.spec); err == nil {
		err = e.prepare(ctx, announce)
	}
	switch {
	case errors.Is(err, box.ErrNothingMade):
		return errors.Join(err, e.record.discard())
	case err != nil:
		return errors.Join(err, e.close())
	}
	return nil
}

// prepare takes the box through the stages that it has not reached yet.
func (e *prepared) prepare(ctx context.Context, announce func(string)) error {
	ctx, cancel := context.WithCancel(ctx)
	held := make(chan bool)
	go func() { held <- e.hold(ctx) }()
	defer func() { cancel(); <-held }()

	staged, isStaged := e.box.(box.Staged)
	for _, stage := range []box.Stage{box.Packaged, box.Ready} {
		if isStaged && staged.Stage() >= stage {
			continue
		}
		for _, s := range steps(e.spec, stage) {
			s.title = e.mask(s.title)
			announce(s.title)
			if err := e.runStep(ctx, s); err != nil {
				return err
			}
		}
		if isStaged {
			ctx, cancel := context.WithTimeout(ctx, stepTimeout)
			err := staged.Advance(ctx, stage)
			cancel()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// renew finds a sandbox that has expired while the command is still unsent.
func (e *prepared) renew(ctx context.Context) error {
	if leased, ok := e.box.(box.Leased); ok {
		return leased.Renew(ctx)
	}
	return nil
}

func (e *prepared) run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	c.Dir = e.folder(c.Dir)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(e.spec.Env)) {
		env = append(env, name+"="+e.spec.Env[name])
	}
	c.Env = append(env, c.Env...)
	return e.box.Exec(ctx, c)
}

// folder returns where dir is in the box. The host's workspace stands for working_dir.
func (e *prepared) folder(dir string) string {
	start := e.spec.WorkingDir
	if e.spec.Backend == localBackend {
		start = localStart(e.spec)
	} else if rel, ok := config.Relative(e.spec.Workspace, dir); ok {
		dir = rel
	}
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(start, dir)
}

func (e *prepared) hold(ctx context.Context) (gone bool) {
	leased, ok := e.box.(box.Leased)
	if !ok {
		<-ctx.Done()
		return false
	}
	tick := time.NewTicker(cloud.Lease / 5)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-tick.C:
		}
		if err := leased.Renew(ctx); errors.Is(err, box.ErrGone) {
			return true
		} else if err != nil && ctx.Err() == nil {
			e.log.Warn("cannot extend the environment's lifetime", zap.Error(err))
		}
	}
}

func (e *prepared) close() error {
	if err := e.record.destroy(context.Background(), e.provider); err != nil {
		return err
	}
	e.log.Info("environment removed")
	return nil
}
