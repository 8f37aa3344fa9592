package tools

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

const (
	loadTimeout   = 30 * time.Second
	firstRetry    = time.Second
	longestRetry  = 5 * time.Minute
	retryPatience = 10 // after a failure, pause at least ten times as long as the attempt took
)

// source is a Python file or an MCP server: something that must be started to
// learn what it offers.
type source struct {
	prefix string   // of its tools' full names: the module, or the server
	groups []string // names that select all its tools
	// declares reports, without starting anything, whether the source looks as
	// if it has a tool or hook of this name.
	declares func(name string) bool
	remote   bool // an MCP server
	explicit bool // named by --tools
	fetch    func(context.Context) (offer, error)
	plugin   *script // nil unless it is one

	lock    chan struct{} // held by whoever reads or sets the fields below
	offer   offer
	err     error
	loaded  bool
	pause   time.Duration
	retryAt time.Time
}

// offer is what a source turned out to have.
type offer struct {
	tools    []Tool
	hooks    []HookKind
	hook     func(ctx context.Context, event json.RawMessage) (objection string, err error)
	problems []error // each cost one tool or hook, and not the source
}

// load returns what s offers. Success is kept for the life of the Box, and
// failure for a pause that grows.
func (b *Box) load(ctx context.Context, s *source) (offer, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return offer{}, context.Cause(ctx)
	}
	began := time.Now()
	if s.loaded || began.Before(s.retryAt) {
		return s.offer, s.err
	}
	limited, cancel := b.limit(ctx, loadTimeout)
	defer cancel()
	if limited.Err() != nil {
		return offer{}, context.Cause(limited)
	}
	got, err := s.fetch(limited)
	switch {
	case err == nil:
		// Policy goes by a tool's names, so `deny_tools: [SERVER]` covers all of them.
		groups := slices.DeleteFunc(slices.Clone(s.groups), func(group string) bool { return named(got.tools, group) != nil })
		for i, t := range got.tools {
			t.Aliases = append(t.Aliases, groups...)
			got.tools[i] = b.finish(t)
		}
		got.tools, got.problems = slices.Clip(got.tools), slices.Clip(got.problems)
		s.offer, s.err, s.loaded = got, nil, true
	case ctx.Err() == nil: // a caller that gave up says nothing about the source
		s.pause = min(max(firstRetry, 2*s.pause, retryPatience*time.Since(began)), longestRetry)
		s.err, s.retryAt = err, time.Now().Add(s.pause)
	}
	return got, err
}
