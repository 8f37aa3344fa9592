package web

import "net/http"

func (p pages) channels(r *http.Request) (view, error) {
	return channelsView(p.Daemon.Status(r.Context())), nil
}
