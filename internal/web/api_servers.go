package web

import (
	"context"
	"net/http"
	"time"

	"gateway/internal/ops/servers"
)

// How long each waits for slow servers. The page fetches itself again, and so can show them later.
const (
	serversAPIPatience  = requestTimeout - 5*time.Second
	serversPagePatience = 300 * time.Millisecond
)

// servers reports on each server. Checks outlive the request that starts them, and end with serving.
func (a api) servers(serving context.Context) func(*http.Request) (any, error) {
	return func(*http.Request) (any, error) {
		return map[string][]servers.Report{"servers": a.Servers.Reports(serving, a.Daemon.Config(), serversAPIPatience)}, nil
	}
}

func (p pages) servers(serving context.Context) func(*http.Request) (view, error) {
	return func(*http.Request) (view, error) {
		return serversView(p.Servers.Reports(serving, p.Daemon.Config(), serversPagePatience)), nil
	}
}
