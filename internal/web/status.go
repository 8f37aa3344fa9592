package web

import (
	"strings"
	"time"

	"gateway/internal/ops/lint"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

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
