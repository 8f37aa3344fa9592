package web

import (
	"context"
	"net/http"
)

// The pages that only show what a route of the API returns.

func (p pages) channels(r *http.Request) (view, error) {
	return channelsView(p.Daemon.Status(r.Context())), nil
}

func (p pages) usage(r *http.Request) (view, error) {
	list, err := p.readUsage(r)
	return usageView(list, p.Daemon.Config()), err
}

func (p pages) servers(serving context.Context) func(*http.Request) (view, error) {
	return func(*http.Request) (view, error) {
		return serversView(p.Servers.Reports(serving, p.Daemon.Config(), serversPagePatience)), nil
	}
}
