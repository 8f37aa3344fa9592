// Package ssh runs commands on other machines, through the `gateway node` behind each one's sshd.
package ssh

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell"
)

// Facts are what a node says of itself.
type Facts struct {
	Version, Host, System, User, Workspace, Confinement string
	Escalate                                            bool
	Commands                                            []string
	Problem                                             string
}

// Status is how one server fared in [Pool.Check].
type Status struct {
	Server *config.Server
	Facts  Facts
	Took   time.Duration
	Err    error
}

// Pool keeps one connection for each server that is in use.
type Pool struct{ log *zap.Logger }

// NewPool returns a Pool that has no connection and no goroutine yet.
func NewPool(log *zap.Logger) *Pool { return &Pool{log: log} }

// Connect returns a runner once the server's node has said hello.
func (p *Pool) Connect(context.Context, *config.Config, *config.Server, config.Sandbox) (shell.Runner, error) {
	return nil, errors.ErrUnsupported
}

// Describe asks a server's node how it would confine now.
func (p *Pool) Describe(context.Context, *config.Config, *config.Server, config.Sandbox) (Facts, error) {
	return Facts{}, errors.ErrUnsupported
}

// Check describes each server's node, and tries one confined command there.
func (p *Pool) Check(_ context.Context, _ *config.Config, servers []*config.Server) (all []Status) {
	for _, s := range servers {
		all = append(all, Status{Server: s, Err: errors.ErrUnsupported})
	}
	return all
}

// Retire drops the connections that cfg no longer has, once they are unused.
func (p *Pool) Retire(*config.Config) {}

// Close drops every connection.
func (p *Pool) Close() {}
