package web

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/internal/telemetry/metrics"
)

// api holds the routes that answer programs.
type api struct{ *Server }

func (a api) uptime() float64 { return time.Since(a.Started).Round(time.Millisecond).Seconds() }

// health needs no token, so it names nothing.
func (a api) health(*http.Request) (any, error) {
	cfg, status := a.Daemon.Config(), "healthy"
	if a.Daemon.Draining() {
		status = "stopped"
	}
	return struct {
		Status   string  `json:"status"`
		Uptime   float64 `json:"uptime"`
		Agents   int     `json:"agents"`
		Channels int     `json:"channels"`
	}{status, a.uptime(), len(cfg.Agents), len(cfg.Channels)}, nil
}

func (api) live(*http.Request) (any, error) { return map[string]bool{"alive": true}, nil }

// ready names what is failing. Why it fails is for the log and for those with the token.
func (a api) ready(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	failing, status := []string{}, http.StatusOK
	if a.Store.Check(ctx) != nil {
		failing = append(failing, "store")
	}
	if a.Daemon.Draining() {
		failing = append(failing, "draining")
	}
	if len(failing) > 0 {
		status = http.StatusServiceUnavailable
	}
	return writeJSON(w, status, struct {
		Ready   bool     `json:"ready"`
		Failing []string `json:"failing"`
		Uptime  float64  `json:"uptime"`
	}{len(failing) == 0, failing, a.uptime()})
}

func (a api) status(r *http.Request) (any, error) { return a.Daemon.Status(r.Context()), nil }

func (a api) channels(r *http.Request) (any, error) {
	return map[string][]ChannelStatus{"channels": a.Daemon.Status(r.Context()).Channels}, nil
}

func (a api) metrics(w http.ResponseWriter, r *http.Request) error {
	status, connected := a.Daemon.Status(r.Context()), map[string]bool{}
	for _, ch := range status.Channels {
		connected[ch.Name] = ch.Connected()
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metrics.Write(w, status.Backlog, connected, status.Stuck)
	return nil
}

// steer pauses, resumes or reconnects a channel, and returns how it then stands.
func (a api) steer(r *http.Request) (any, error) {
	name, action := r.PathValue("name"), r.PathValue("action")
	ch, err := a.channel(r.Context(), name)
	switch {
	case err != nil:
	case action == "pause":
		err = a.Daemon.Pause(name)
	case action == "reconnect", action == "resume" && ch.State == "paused":
		err = a.Daemon.Reconnect(name)
	case action != "resume":
		err = failure(http.StatusNotFound, "a channel can pause, resume or reconnect, but not %.50q", action)
	}
	if err != nil {
		return nil, err
	}
	a.Log.Info("the operator had a channel "+action, zap.String("channel", name))
	return a.channel(r.Context(), name)
}

func (s *Server) channel(ctx context.Context, name string) (ChannelStatus, error) {
	all := s.Daemon.Status(ctx).Channels
	if i := slices.IndexFunc(all, func(ch ChannelStatus) bool { return ch.Name == name }); i >= 0 {
		return all[i], nil
	}
	return ChannelStatus{}, failure(http.StatusNotFound, "there is no channel named %.100q; `gateway status` lists them", name)
}

func (a api) backup(w http.ResponseWriter, r *http.Request) error {
	return a.download(w, r, "gateway.db", "application/vnd.sqlite3", func(body io.Writer) error { return a.Store.Backup(r.Context(), body) })
}

type loginLink struct {
	URL string `json:"url"`
}

func (a api) loginLink(r *http.Request) (any, error) {
	link, err := a.LoginLink(r.Context())
	return loginLink{link}, err
}
