package web

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/internal/ops/lint"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/internal/telemetry/stuck"
)

// api holds the routes that answer programs.
type api struct{ *Server }

// Status is how the daemon stands.
type Status struct {
	Version  string          `json:"version"`
	PID      int             `json:"pid"`
	Started  time.Time       `json:"started"`
	Config   string          `json:"config"` // the main file, if there is one
	StateDir string          `json:"state_dir"`
	Console  string          `json:"console"`
	Problems []string        `json:"problems"` // what keeps it from being ready
	Stuck    []stuck.Item    `json:"stuck"`
	Backlog  store.Backlog   `json:"backlog"`
	Channels []ChannelStatus `json:"channels"`
	Hooks    []string        `json:"hooks,omitempty"` // the paths of those that are on
	Servers  int             `json:"servers"`         // how many the config has
	Reload   *Reload         `json:"last_reload"`     // nil before the first
}

// ChannelStatus is what a channel's settings come to, and how its connection stands.
type ChannelStatus struct {
	lint.Summary
	LinkState
}

// LinkState is how a channel's connection stands.
type LinkState struct {
	State     string    `json:"state"`
	Since     time.Time `json:"since"`
	Bot       string    `json:"bot,omitempty"`
	LastError string    `json:"last_error,omitempty"`
}

// Connected reports whether this process holds the channel's connection.
func (c ChannelStatus) Connected() bool { return c.State == "connected" }

// Reload is the outcome of a reload.
type Reload struct {
	At           time.Time `json:"at"`
	Error        string    `json:"error,omitempty"` // set if the old config is still serving
	NeedsRestart []string  `json:"needs_restart,omitempty"`
}

// Outcome says in words how the reload went. A nil one has not happened.
func (r *Reload) Outcome() string {
	if r == nil {
		return "none since the start"
	}
	at := utc(r.At)
	switch {
	case r.Error != "":
		return "failed at " + at + ", and the old config is still serving:\n" + r.Error
	case len(r.NeedsRestart) > 0:
		return "applied at " + at + ", but these need a restart: " + strings.Join(r.NeedsRestart, ", ")
	}
	return "applied at " + at
}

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
