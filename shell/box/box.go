// Package box is what the back ends have in common.
//
// Start at [Backend]. A back end starts a box, which is one running environment,
// and returns a [shell.Runner] for it. Package target decides when. A box that is
// not on this host needs only a way to start a program there: [Runner] adds
// time-outs, stopping and the ending of leftover processes.
package box

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"gateway/config"
	"gateway/shell"
)

// Backend describes one way to make environments. Package target has the list.
type Backend struct {
	Name   string // as `backend:` spells it
	Prefix string // of the variables that configure it; a change to one replaces its boxes
	OnHost bool   // its commands run on this host, under the channel's sandbox
	Sized  bool   // it takes an image, CPUs and memory, so their defaults apply
	Billed bool   // its vendor charges for a box's time, so an idle one is removed
	CanAsk bool   // it can hold a connection while a person is asked

	// Check refuses what the back end cannot give or enforce. It does no I/O.
	Check func(Spec, *Refusals)
	// Start makes a box, and has prepare run the steps that it needs. Even after a
	// failure the caller closes any runner, and calls Remove unless the error is an [ErrNothingMade].
	Start func(ctx context.Context, s Spec, prepare Prepare) (shell.Runner, error)
	// Remove removes all that was made under s.Name, by this process or by one that
	// crashed. Of s, only Name, Dir and Variables are sure to be set. Finding nothing is no error.
	Remove func(ctx context.Context, s Spec) error
}

// Renewer is a runner whose box can die or expire.
type Renewer interface {
	// Renew extends the box's life, or returns [shell.ErrNotSent] if it has ended.
	Renew(ctx context.Context) error
}

// RenewEvery is how often a [Renewer] is renewed while nobody asks for it.
const RenewEvery = 3 * time.Minute

// ErrNothingMade marks a failure to start that leaves nothing to remove.
var ErrNothingMade = errors.New("nothing was created")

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
	NetworkAsk       = "ask" // never written: it is what no value comes to under `sandbox.network: ask`
)

// The defaults of an environment.
const (
	DefaultImage      = "python:3.12-slim"
	DefaultWorkingDir = "/workspace"
)

// Spec is an environment to create, with the defaults filled in.
type Spec struct {
	config.Environment

	Name      string // unique, and valid as a host name
	Instance  string // the gateway that owns it
	Dir       string // a private folder of this host, shared by all back ends
	Workspace string // on this host
	Sandbox   config.Sandbox
	Private   []string          // paths of this host that commands must not read
	Variables map[string]string // the gateway's own
}

// Labels returns the labels by which the box is found again.
func (s Spec) Labels() map[string]string {
	return map[string]string{NameLabel: s.Name, InstanceLabel: s.Instance}
}

// EnvList returns the environment's own variables, as sorted NAME=value pairs.
func (s Spec) EnvList() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		pairs = append(pairs, name+"="+s.Env[name])
	}
	return pairs
}

// HasPackages reports whether there is anything to install.
func (s Spec) HasPackages() bool { return len(s.Pip)+len(s.Apt)+len(s.Npm) > 0 }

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
