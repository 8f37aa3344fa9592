package tools

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/config"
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
	sources  func() []*source // in falling precedence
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
	b.sources = func() []*source { return nil }
	return b
}

// Close ends the calls that are running, and every child process.
func (b *Box) Close() {
	b.end()
}

// Notices returns a line for each thing that was found but not loaded, such as
// tool files behind a shut gate. It goes by file names and runs nothing.
func (b *Box) Notices() []string { return nil }

// Discovered returns the tools that `gateway run` adds unasked, and an error
// for each source that is broken.
func (b *Box) Discovered(ctx context.Context) ([]Tool, []error) {
	sources := slices.DeleteFunc(slices.Clone(b.sources()), func(s *source) bool { return !s.unasked })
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
	return found, errs
}

// All returns the built-in tools, then the discovered ones.
func (b *Box) All(ctx context.Context) ([]Tool, []error) {
	found, errs := b.Discovered(ctx)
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
