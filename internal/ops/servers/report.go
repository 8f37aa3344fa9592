// Package servers sets a server up for the gateway, and reports how each one stands.
//
// Start at [Add], which works through the operator's own ssh program, and at
// [Check], which uses the gateway's key as the daemon does. It never edits the
// config. Package shell/ssh runs commands on a server that is set up.
package servers

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.uber.org/zap"
	xssh "golang.org/x/crypto/ssh"

	"gateway/config"
	"gateway/shell/ssh"
)

// Entry is a server as the config has it.
type Entry struct {
	Name        string   `json:"name"`
	SSH         string   `json:"ssh"`
	Fingerprint string   `json:"fingerprint"` // of the host key
	Via         string   `json:"via,omitempty"`
	Tags        []string `json:"tags"`
	Users       []string `json:"users"` // nil if anyone admitted may ask
}

// WhoMayAsk puts Users in words.
func (e Entry) WhoMayAsk() string {
	if e.Users == nil {
		return "anyone admitted, with a card"
	}
	return cmp.Or(strings.Join(e.Users, ", "), "nobody")
}

// EntryOf describes s without reaching it.
func EntryOf(s *config.Server) Entry {
	e := Entry{Name: s.Name, SSH: loginOf(s), Fingerprint: xssh.FingerprintSHA256(s.HostKey), Tags: append([]string{}, s.Tags...)}
	if s.Users.Set {
		e.Users = append([]string{}, s.Users.List...)
	}
	if s.Via != nil {
		e.Via = s.Via.Name
	}
	return e
}

// State is how a check of a server came out.
type State string

// The states. Only a [Watch] reports Checking.
const (
	OK       State = "ok"
	Failed   State = "failed"
	Checking State = "checking"
)

// Report is how a server stands. All but its Entry may be a node's own words.
type Report struct {
	Entry
	State       State     `json:"state"`
	Error       string    `json:"error,omitempty"`
	Checked     time.Time `json:"checked,omitzero"`
	Millis      int64     `json:"took_ms"`
	Version     string    `json:"version,omitempty"` // this and the rest are empty if the node was not reached
	Host        string    `json:"host,omitempty"`
	System      string    `json:"system,omitempty"`
	Workspace   string    `json:"workspace,omitempty"`
	Confinement string    `json:"confinement,omitempty"`
	Escalate    bool      `json:"escalate"`
	Commands    []string  `json:"commands,omitempty"`
}

func reportOf(s ssh.Status) Report {
	f := s.Facts
	r := Report{
		Entry: EntryOf(s.Server), State: OK, Error: f.Problem, Checked: time.Now(), Millis: s.Took.Milliseconds(),
		Version: f.Version, Host: f.Host, System: f.System, Workspace: f.Workspace,
		Confinement: f.Confinement, Escalate: f.Escalate, Commands: f.Commands,
	}
	if s.Err != nil {
		r.Error = s.Err.Error()
	}
	if r.Error != "" {
		r.State = Failed
	}
	return r
}

// Limits says how the node confines, and whether the gateway may ask for more.
func (r Report) Limits() string {
	if r.Escalate {
		return r.Confinement + "; takes unconfined calls too"
	}
	return r.Confinement
}

// Check logs in to each server afresh, and tries one confined command there.
func Check(ctx context.Context, cfg *config.Config, servers []*config.Server) []Report {
	pool := ssh.NewPool(zap.NewNop())
	defer pool.Close()
	reports := []Report{}
	for _, status := range pool.Check(ctx, cfg, servers) {
		reports = append(reports, reportOf(status))
	}
	return reports
}
