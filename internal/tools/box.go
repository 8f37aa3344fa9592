package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell/egress"
	"gateway/shell/local"
)

// Options say where a [Box] is used.
type Options struct {
	Home        string   // folder for the homes of child processes
	Interactive bool     // run and chat: the working-directory rules apply
	Files       []string // --tools FILE.py
	TemplateDir string   // folder of the agents file or workflow, for its tools.py
	NoDiscovery bool     // --no-tools
	Log         *zap.Logger
}

// Box holds the tools of one config. It is safe for concurrent use.
type Box struct {
	cfg         *config.Config
	options     Options
	log         *zap.Logger
	callTimeout time.Duration

	life context.Context
	end  context.CancelFunc

	builtins func() []Tool
	found    func() *discovery
	sources  func() []*source // in falling precedence

	mu      sync.Mutex
	closers []func() // of all that may have started a process
}

// Open returns the tools that cfg allows. It reads and starts nothing.
func Open(cfg *config.Config, o Options) *Box {
	b := &Box{
		cfg: cfg, options: o,
		log:         cmp.Or(o.Log, zap.NewNop()),
		callTimeout: cmp.Or(cfg.Switches.CallTimeout, defaultCallTimeout),
	}
	b.life, b.end = context.WithCancel(context.Background())
	b.builtins = sync.OnceValue(func() []Tool {
		all := builtins(cfg)
		for i, t := range all {
			all[i] = b.finish(t)
		}
		return all
	})
	b.found = sync.OnceValue(func() *discovery { return discover(cfg, o) })
	b.sources = sync.OnceValue(func() []*source { return slices.Concat(b.pythonSources(), b.serverSources()) })
	return b
}

// Close ends the calls that are running, and every child process.
func (b *Box) Close() {
	b.end()
	b.mu.Lock()
	defer b.mu.Unlock()
	var closing sync.WaitGroup
	for _, closer := range b.closers {
		closing.Go(closer)
	}
	closing.Wait()
	b.closers = nil
}

// onClose has Close call closer. Once the Box is closed nothing more is
// started, so one that comes too late has nothing to do.
func (b *Box) onClose(closer func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closers = append(b.closers, closer)
}

// runner returns a way to start confined programs that have a home of their own.
func (b *Box) runner(name string) *local.Runner {
	o := local.Options{Workspace: b.cfg.Gateway.Workspace, Sandbox: sandbox(b.cfg), Private: b.cfg.Private, Variables: b.cfg.Environ()}
	if b.options.Home != "" {
		o.Home = filepath.Join(b.options.Home, name)
	}
	o.Refused = func(hostPort string) {
		b.log.Warn("a tool was refused a connection, as there is nobody to ask", zap.String("tool", name),
			zap.String("host", hostPort), zap.String("add", egress.ConfigLine(hostPort)))
	}
	return local.New(o)
}

func sandbox(cfg *config.Config) config.Sandbox {
	if cfg.Terminal == nil {
		return config.Sandbox{}
	}
	return cfg.Terminal.Sandbox
}

// Notices returns a line for each thing that was found but not loaded, such as
// tool files behind a shut gate. It goes by file names and runs nothing.
func (b *Box) Notices() []string { return slices.Clone(b.found().notices) }

// Discovered returns the tools that `gateway run` adds unasked, and an error
// for each source that is broken.
func (b *Box) Discovered(ctx context.Context) ([]Tool, []error) {
	return b.offered(ctx, func(s *source) bool { return s.explicit || !b.options.NoDiscovery })
}

// Discovers reports whether agents get tools that nobody has named.
func (b *Box) Discovers() bool { return !b.options.NoDiscovery }

// Explicit is like [Box.Discovered], but for [Options.Files] alone.
func (b *Box) Explicit(ctx context.Context) ([]Tool, []error) {
	return b.offered(ctx, func(s *source) bool { return s.explicit })
}

func (b *Box) offered(ctx context.Context, wanted func(*source) bool) ([]Tool, []error) {
	sources := slices.DeleteFunc(slices.Clone(b.sources()), func(s *source) bool { return !wanted(s) })
	var found []Tool
	var errs []error
	for _, result := range b.loadAll(ctx, sources) {
		errs = append(errs, result.problems...)
		for _, t := range result.tools {
			if !slices.ContainsFunc(found, func(earlier Tool) bool { return earlier.Name == t.Name }) {
				found = append(found, t)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	return found, errs
}

// All returns the built-in tools, then those discovered that an agent could use.
func (b *Box) All(ctx context.Context) ([]Tool, []error) {
	found, errs := b.Discovered(ctx)
	found = slices.DeleteFunc(found, func(t Tool) bool {
		_, err := NewValidator(t.Schema)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is left out: %w", t.Name, err))
		}
		return err != nil
	})
	return slices.Concat(b.builtins(), found), errs
}

// loadAll loads sources, and counts a failure among that source's problems.
// Servers start side by side; Python files take turns, to share one child.
func (b *Box) loadAll(ctx context.Context, sources []*source) []offer {
	results := make([]offer, len(sources))
	load := func(i int) {
		var err error
		if results[i], err = b.load(ctx, sources[i]); err != nil {
			results[i].problems = []error{err}
		}
	}
	var servers sync.WaitGroup
	for i, s := range sources {
		if s.remote {
			servers.Go(func() { load(i) })
		}
	}
	for i, s := range sources {
		if !s.remote {
			load(i)
		}
	}
	servers.Wait()
	return results
}
