// Package target picks the place where a command runs, and prepares it.
//
// Start at [Pool.Prepare]. A channel with no environment runs commands on this
// host. Any other gets one environment per agent, made on first use and
// removed when its definition changes, at shutdown, after a crash, or in the
// cloud when it is idle. A command is sent once, and never to the host in place
// of an environment that failed.
// A call that names a server runs there, whatever its channel's environment.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/local"
	"gateway/shell/ssh"
)

// ErrClosed reports a command that came after [Pool.Close].
var ErrClosed = errors.New("the gateway is shutting down")

// Options configure a [Pool].
type Options struct {
	Dir      string // private folder for commands' homes, virtual environments and records
	Instance string // labels what this gateway owns; stable across restarts
	Log      *zap.Logger
}

// Target says on whose behalf a command runs.
type Target struct {
	Config  *config.Config
	Channel *config.Channel
	Agent   string
	Server  *config.Server // nil for this host, or the channel's environment
}

// Pool holds every place in use. It is safe for concurrent use.
type Pool struct {
	Servers *ssh.Pool

	opts   Options
	owners sync.WaitGroup

	mu       sync.Mutex
	places   map[key]*place
	idled    map[key]bool   // see [Pool.followsIdle]
	newest   *config.Config // as given to Retire
	closed   bool
	failures []error // of tearing down after Close
}

// key names a place. Host runners have no channel or agent, and so are shared.
type key struct{ channel, agent, definition string }

// key covers all that a place is made from, so that a change reaches the next command.
func (t Target) key() key {
	ch, cfg, vars := t.Channel, t.Config, t.Config.Environ()
	from := []any{cfg.Gateway.Workspace, cfg.Private}
	if ch.OnHost() {
		from = append(from, ch.Sandbox, local.Inherited(vars, ch.Sandbox))
	} else {
		prefix := backendNamed(ch.Environment.Backend).Prefix
		maps.DeleteFunc(vars, func(name, _ string) bool { return !strings.HasPrefix(name, prefix) })
		from = append(from, ch.Sandbox.Hosts, ch.Sandbox.Hide, vars)
	}
	if ch.Environment == nil {
		return key{definition: box.Hash(from)}
	}
	return key{ch.Name, t.Agent, box.Hash(from, definition(ch))}
}

func (p *Pool) logFor(t Target) *zap.Logger {
	return p.opts.Log.With(zap.String("channel", t.Channel.Name), zap.String("agent", t.Agent))
}

// NewPool returns an empty pool. It does no I/O.
func NewPool(o Options) *Pool {
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	return &Pool{Servers: ssh.NewPool(o.Log), opts: o, places: map[key]*place{}, idled: map[key]bool{}}
}

// Prepare returns a runner for t once its place is ready, or ctx's error. If the
// caller has to wait, preparing (which may be nil) is called with each step, on
// the caller's goroutine. The runner holds the place until it is closed, and
// never prepares another: after [shell.ErrNotSent], call Prepare again.
func (p *Pool) Prepare(ctx context.Context, t Target, preparing func(step string)) (shell.Runner, error) {
	if t.Server != nil {
		return p.Servers.Connect(ctx, t.Config, t.Server, t.Channel.Sandbox)
	}
	r, err := p.prepare(ctx, t, preparing)
	if errors.Is(err, shell.ErrNotSent) {
		p.logFor(t).Info("environment is gone; making it again")
		return p.prepare(ctx, t, preparing)
	}
	return r, err
}

// Describe asks t's server how it would confine a command.
func (p *Pool) Describe(ctx context.Context, t Target) (ssh.Facts, error) {
	return p.Servers.Describe(ctx, t.Config, t.Server, t.Channel.Sandbox)
}

func (p *Pool) prepare(ctx context.Context, t Target, preparing func(string)) (shell.Runner, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pl, err := p.acquire(t)
	if err != nil {
		return nil, err
	}
	if !pl.await(ctx, preparing) {
		err = ctx.Err()
	} else if err = pl.err; err == nil {
		err = renew(ctx, pl.runner)
	}
	if err != nil {
		if errors.Is(err, shell.ErrNotSent) {
			p.forget(pl)
		}
		p.release(pl)
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &held{pool: p, place: pl}, nil
}

// held is one caller's hold on a place.
type held struct {
	pool  *Pool
	place *place
	once  sync.Once
}

func (h *held) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if ctx.Err() != nil {
		return box.StoppedEarly, nil //nolint:nilerr // a Runner reports the end of ctx as an Exit
	}
	if c.Detach {
		h.place.serves.Store(true)
	}
	exit, err := h.place.runner.Run(ctx, c)
	if err == nil && h.place.billed && h.pool.followsIdle(h.place) {
		exit.Hints = append(exit.Hints, idleHint)
	}
	// Each back end refuses a command for a missing box in its own words, so ask whether that was why.
	if err != nil && !errors.Is(err, shell.ErrOutcomeUnknown) && errors.Is(renew(ctx, h.place.runner), shell.ErrNotSent) {
		err = shell.ErrNotSent
	}
	if errors.Is(err, shell.ErrNotSent) || errors.Is(err, box.ErrStuck) {
		h.pool.forget(h.place)
	}
	return exit, err
}

func (h *held) Close() error {
	h.once.Do(func() { h.pool.release(h.place) })
	return nil
}

func (p *Pool) acquire(t Target) (*place, error) {
	k := t.key()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	pl := p.places[k]
	if pl == nil {
		ctx, end := context.WithCancel(context.Background())
		pl = &place{key: k, end: end, ready: make(chan struct{}), stepped: make(chan struct{})}
		pl.outdated = p.newest != nil && !wanted(p.newest, k)
		pl.billed = t.Channel.Environment != nil && backendNamed(t.Channel.Environment.Backend).Billed
		p.places[k] = pl
		p.owners.Go(func() { p.own(ctx, pl, t) })
	}
	pl.users++
	p.watchIdle(pl)
	return pl, nil
}

func (p *Pool) release(pl *place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pl.users--
	p.watchIdle(pl)
	p.endIfUnwanted(pl)
}

// forget makes the next command get a new place.
func (p *Pool) forget(pl *place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pl.outdated = true
	p.unlist(pl)
	p.endIfUnwanted(pl)
}

func (p *Pool) endIfUnwanted(pl *place) {
	if pl.outdated && pl.users == 0 {
		p.unlist(pl)
		pl.end()
	}
}

func (p *Pool) unlist(pl *place) {
	if p.places[pl.key] == pl {
		delete(p.places, pl.key)
	}
}

// own looks after a place for all its life, so that no one waiter's fate decides it.
func (p *Pool) own(ctx context.Context, pl *place, t Target) {
	var remove func() error
	if cfg := t.Config; t.Channel.Environment == nil {
		pl.runner = local.New(local.Options{
			Workspace: cfg.Gateway.Workspace, Home: filepath.Join(p.opts.Dir, "home"),
			Sandbox: t.Channel.Sandbox, Private: cfg.Private, Variables: cfg.Environ(),
		})
		remove = pl.runner.Close
	} else if pl.runner, remove, pl.err = p.startEnvironment(ctx, t, pl.announce); pl.err != nil {
		p.forget(pl)
		close(pl.ready)
		return
	}
	close(pl.ready)
	if gone := keepAlive(ctx, pl.runner, p.logFor(t)); gone {
		p.forget(pl)
		<-ctx.Done()
	}
	if err := remove(); err != nil {
		p.opts.Log.Warn("cannot remove an environment; the next start tries again", zap.Error(err))
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.closed {
			p.failures = append(p.failures, err)
		}
	}
}

// Retire removes the places that cfg no longer asks for, each once its
// commands have ended. It does not wait.
func (p *Pool) Retire(cfg *config.Config) {
	p.Servers.Retire(cfg)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.newest = cfg
	for k, pl := range p.places {
		pl.outdated = !wanted(cfg, k)
		p.endIfUnwanted(pl)
	}
}

func wanted(cfg *config.Config, k key) bool {
	if k.agent != "" && cfg.Agent(k.agent) == nil {
		return false
	}
	asks := func(ch *config.Channel) bool {
		return ch != nil && Target{Config: cfg, Channel: ch, Agent: k.agent}.key() == k
	}
	return asks(cfg.Terminal) || slices.ContainsFunc(cfg.Channels, asks)
}

// Close removes every environment without waiting for its commands, so end
// those first. What is left when ctx ends is removed by the next [Pool.Sweep].
func (p *Pool) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	for _, pl := range p.places {
		pl.end()
	}
	p.mu.Unlock()

	done := make(chan struct{})
	go func() { p.Servers.Close(); p.owners.Wait(); close(done) }()
	select {
	case <-done:
		return errors.Join(p.failures...)
	case <-ctx.Done():
		return fmt.Errorf("environments were still being removed: %w", ctx.Err())
	}
}
