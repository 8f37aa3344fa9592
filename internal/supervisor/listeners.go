package supervisor

import (
	"context"

	"gateway/approval"
	"gateway/config"
)

// listeners are the daemon's sockets.
type listeners struct{ s *supervisor }

// listen binds the sockets. It runs before any config is in force, so s.Config is the one to use.
func listen(s *supervisor) (*listeners, error) { return &listeners{s}, nil }

// loopback reports whether only this machine can reach the control listener.
func (l *listeners) loopback(ctx context.Context) bool {
	return approval.IsLoopback(ctx, nil, l.s.Config.Gateway.BindHost)
}

// prepare binds what a reloaded config adds, and may fail.
func (l *listeners) prepare(*config.Config) error { return nil }

// follow serves what cfg asks for, and closes the rest.
func (l *listeners) follow(*config.Config) {}

// serve answers requests until ctx ends.
func (l *listeners) serve(ctx context.Context) { <-ctx.Done() }
