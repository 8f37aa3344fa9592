package target

import (
	"context"
	"path/filepath"

	"gateway/shell"
	"gateway/shell/local"
)

// host is the site of channels that have no environment.
type host struct{ runner *local.Runner }

func (p *Pool) openHost(t Target) site {
	return host{local.New(local.Options{
		Workspace: t.Config.Gateway.Workspace,
		Home:      filepath.Join(p.opts.Dir, "home"),
		Sandbox:   t.Channel.Sandbox,
		Private:   t.Config.Private,
		Variables: t.Config.Environ(),
	})}
}

func (h host) run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	return h.runner.Run(ctx, c)
}

func (host) renew(context.Context) error { return nil }

func (host) hold(ctx context.Context) bool {
	<-ctx.Done()
	return false
}

func (h host) close() error { return h.runner.Close() }
