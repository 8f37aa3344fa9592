package web

import (
	"context"
	"net/http"
	"time"

	"gateway/internal/ops/servers"
)

// How long the API and the page wait for slow servers. The page refreshes itself, so it can show them later.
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
