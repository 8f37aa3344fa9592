// Package ssh runs commands on other machines, through the `gateway node` behind each one's sshd.
//
// Start at [Pool.Connect]. A server has one SSH connection and one node process, which all its
// runs share. Only a pinned host key is taken, and a node is not trusted: whatever it sends costs
// bounded memory and time, and affects no other server. Package wire has the protocol.
//
// Errors leave out the server's name and address, so that servers that failed alike can be shown as one.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/ssh/wire"
)

// timing holds every time limit, so that tests can shorten them.
type timing struct {
	connect time.Duration // to dial, shake hands and hear the node's hello
	reply   time.Duration // for a node to describe itself
	fresh   time.Duration // a connection that has been silent for longer is checked before use
	probe   time.Duration // for that check
	ping    time.Duration // between keep-alives
	silence time.Duration // after which a node counts as lost
	grace   time.Duration // for a node to end a command that was stopped or has timed out
	idle    time.Duration // after which an unused connection is dropped
}

var defaultTiming = timing{
	connect: 10 * time.Second, reply: 10 * time.Second, fresh: 5 * time.Second, probe: 3 * time.Second,
	ping: wire.PingEvery, silence: 3 * wire.PingEvery, grace: 15 * time.Second, idle: 5 * time.Minute,
}

// maxChecks is how many servers [Pool.Check] works on at once.
const maxChecks = 64

var errClosed = errors.New("the gateway closed the connection")

// Facts are what a node says of itself, cut and cleaned.
type Facts = wire.Facts

// Status is how one server fared in [Pool.Check].
type Status struct {
	Server *config.Server
	Facts  Facts // empty if the node was not reached
	Took   time.Duration
	Err    error
}

// Pool keeps a connection to each server that is in use. It is safe for concurrent use.
type Pool struct {
	log    *zap.Logger
	timing timing

	links    shared[*link]
	hops     shared[*hop] // held by links, and by the hops that jump through them
	startups sync.Map     // a semaphore for each host key; see [Pool.admit]
}

// NewPool returns a Pool that has no connection and no goroutine yet.
func NewPool(log *zap.Logger) *Pool { return newPool(log, defaultTiming) }

func newPool(log *zap.Logger, t timing) *Pool {
	return &Pool{log: log, timing: t, links: shared[*link]{linger: t.idle}}
}

// routeKey is equal for servers that may share a connection.
func routeKey(cfg *config.Config, s *config.Server) string {
	return s.Route() + " with " + KeyFile(cfg)
}

// Connect returns a runner once the server's node has said hello. Closing the runner leaves the
// connection open until it has been idle for a while. Of box, the channel's sandbox, the node
// takes only what narrows its own.
func (p *Pool) Connect(ctx context.Context, cfg *config.Config, s *config.Server, box config.Sandbox) (shell.Runner, error) {
	l, release, err := p.link(ctx, cfg, s)
	if err != nil {
		return nil, err
	}
	return &runner{link: l, release: release, sandbox: wire.NarrowingOf(box), secrets: cfg.Secrets}, nil
}

// Describe connects if need be, and asks the node how it would confine a command now, under box.
func (p *Pool) Describe(ctx context.Context, cfg *config.Config, s *config.Server, box config.Sandbox) (Facts, error) {
	l, release, err := p.link(ctx, cfg, s)
	if err != nil {
		return Facts{}, err
	}
	defer release()
	return l.describe(ctx, wire.NarrowingOf(box))
}

func (p *Pool) link(ctx context.Context, cfg *config.Config, s *config.Server) (*link, func(), error) {
	return p.links.hold(ctx, routeKey(cfg, s), func(ctx context.Context) (*link, error) { return p.startNode(ctx, cfg, s) })
}

// Check describes each server's node under the top-level sandbox, and tries one confined command there.
func (p *Pool) Check(ctx context.Context, cfg *config.Config, servers []*config.Server) []Status {
	all := make([]Status, len(servers))
	var checks errgroup.Group
	checks.SetLimit(maxChecks)
	for i, s := range servers {
		checks.Go(func() error {
			start := time.Now()
			facts, err := p.check(ctx, cfg, s)
			all[i] = Status{Server: s, Facts: facts, Took: time.Since(start), Err: err}
			return nil
		})
	}
	_ = checks.Wait()
	return all
}

func (p *Pool) check(ctx context.Context, cfg *config.Config, s *config.Server) (Facts, error) {
	box := config.Sandbox{Off: true}
	if cfg.Terminal != nil {
		box = cfg.Terminal.Sandbox
	}
	facts, err := p.Describe(ctx, cfg, s, box)
	if err != nil {
		return facts, err
	}
	r, err := p.Connect(ctx, cfg, s, box)
	if err != nil {
		return facts, err
	}
	defer r.Close()
	exit, err := r.Run(ctx, shell.Command{
		Script: "true", Mode: shell.Confined, Timeout: p.timing.reply, Output: io.Discard, Origin: shell.Origin{Requester: "check"},
	})
	if err == nil && (exit.Code != 0 || exit.Stopped || exit.TimedOut) {
		err = fmt.Errorf("the confined command `true` ended with code %d; run `gateway node --check` on the server", exit.Code)
	}
	return facts, err
}

// Retire drops the connections that cfg no longer has, each once it is unused.
func (p *Pool) Retire(cfg *config.Config) {
	wanted := make(map[string]bool, len(cfg.Servers))
	for _, s := range cfg.Servers {
		wanted[routeKey(cfg, s)] = true
	}
	p.links.retire(func(e *entry[*link]) bool { return !wanted[e.key] })
}

// Close drops every connection, which ends the commands that run on it.
func (p *Pool) Close() {
	p.links.close()
	p.hops.close()
}
