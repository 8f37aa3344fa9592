// Package box is what the places that run commands have in common.
//
// Start at [Provider]: a back end creates a [Box], runs commands in it and
// destroys it. Package environment decides when, and installs packages and
// runs setup the same way for all of them. A back end that is not this host
// needs only a way to start a program there; [Run] adds time-outs, stopping
// and the ending of leftover processes.
package box

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"gateway/config"
	"gateway/shell"
)

// Provider makes and removes the boxes of one back end.
type Provider interface {
	// Create returns a box that takes commands. After a failure, Destroy
	// removes whatever was made.
	Create(ctx context.Context, s Spec) (Box, error)
	// Destroy removes all that was made for [Spec.Name], by this process or
	// by one that crashed. Finding nothing is no error.
	Destroy(ctx context.Context, name string) error
}

// Box is one running environment. Exec is safe for concurrent use.
type Box interface {
	// Exec is as [shell.Runner.Run]. The command's Dir is absolute and its Env complete.
	Exec(ctx context.Context, c shell.Command) (shell.Exit, error)
}

// Stage is how far a box has been prepared.
type Stage int

// The stages, in order.
const (
	Bare     Stage = iota
	Packaged       // packages are installed
	Ready          // setup has run
)

// Staged is a box that keeps snapshots, or changes between stages.
type Staged interface {
	// Stage returns the stage that the box is in.
	Stage() Stage
	// Advance is called once the work of a stage has succeeded.
	Advance(ctx context.Context, reached Stage) error
}

// Leased is a box that its vendor removes [Lease] after the last renewal, so
// that a crash cannot leave it billing.
type Leased interface {
	// Renew extends the lease, or returns [ErrGone].
	Renew(ctx context.Context) error
}

var (
	// ErrGone reports that a box has died or expired, and that the command was not sent.
	ErrGone = shell.ErrNotSent
	// ErrNothingMade marks a failure of Create that needs no Destroy.
	ErrNothingMade = errors.New("nothing was created")
)

// NothingMade returns err, unchanged in its text, as an [ErrNothingMade].
func NothingMade(err error) error { return nothingMade{err} }

type nothingMade struct{ error }

func (e nothingMade) Unwrap() []error { return []error{e.error, ErrNothingMade} }

// The labels on all that a back end creates.
const (
	NameLabel     = "gateway_environment"
	InstanceLabel = "gateway_instance"
)

// The values of [config.Environment.Network].
const (
	NetworkOff       = "off"
	NetworkAllowlist = "allowlist"
	NetworkFull      = "full"
)

// DefaultImage is the image of an environment that names none.
const DefaultImage = "python:3.12-slim"

// Spec is an environment to create, with the defaults filled in.
type Spec struct {
	config.Environment

	Name      string // unique, and valid as a host name
	Instance  string // the gateway that owns it
	Workspace string // on this host
	Sandbox   config.Sandbox
	Private   []string          // paths of this host that commands must not read
	Variables map[string]string // the gateway's own
}

// Labels returns the labels by which the box is found again.
func (s Spec) Labels() map[string]string {
	return map[string]string{NameLabel: s.Name, InstanceLabel: s.Instance}
}

// HasPackages reports whether there is anything to install.
func (s Spec) HasPackages() bool { return len(s.Pip)+len(s.Apt) > 0 }

// Hash returns a short digest of plain data.
func Hash(values ...any) string {
	h := sha256.New()
	if err := json.NewEncoder(h).Encode(values); err != nil {
		panic("box: hashing what is not plain data: " + err.Error())
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// StoppedEarly is the exit of a command that was stopped before it started.
var StoppedEarly = shell.Exit{Code: 128 + 15, Stopped: true}
