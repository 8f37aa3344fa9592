// Package shell runs commands and reads command lines.
//
// Start at [Runner]. Package local runs commands on this host, fenced in by
// the kernel, and package target picks and prepares the other places.
// Whether a command may run is for package approval to say.
package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

// Runner runs commands in one place. It is safe for concurrent use.
type Runner interface {
	// Run returns once the command and all that it started have ended. A
	// time-out, or the end of ctx, is an [Exit]. An error means that the
	// command did not start, unless it wraps [ErrOutcomeUnknown].
	Run(ctx context.Context, c Command) (Exit, error)
	Close() error
}

// Mode says how tightly a command is confined.
type Mode string

// The modes.
const (
	Confined   Mode = "confined"
	LookOnly   Mode = "look-only"
	Unconfined Mode = "unconfined"
)

// Command is a script to run with no input and no terminal.
type Command struct {
	Script  string
	Args    []string // "$@"
	Dir     string   // empty or relative: from where commands start
	Env     []string // further NAME=value pairs
	Timeout time.Duration
	Mode    Mode
	Detach  bool // what it starts may outlive it
	Network Network
	Output  io.Writer // both streams, in the order written
	Origin  Origin
}

// Origin says who stands behind a command. A server logs it, and may have a named command of its own.
type Origin struct {
	Request   string   `json:"request"`
	Requester string   `json:"requester"`
	Approvers []string `json:"approvers,omitempty"`
	Named     string   `json:"named,omitempty"` // the named command that it is, if any
}

// Variables returns what a named command's script is told of its origin, as NAME=value pairs.
func (o Origin) Variables() []string {
	if o.Named == "" {
		return nil
	}
	return []string{
		"GATEWAY_REQUEST_ID=" + o.Request, "GATEWAY_REQUESTER=" + o.Requester, "GATEWAY_APPROVERS=" + strings.Join(o.Approvers, ","),
	}
}

// Exit is how a command ended.
type Exit struct {
	Code     int // 128 plus the signal, if one ended it
	TimedOut bool
	Stopped  bool     // ctx ended first
	Killed   []string // what was still running, and was ended
	Hints    []string // what the sandbox refused and which limits were met, each with its remedy
	// Reached and Refused are the first hosts that it connected to and was kept from, as host:port.
	Reached, Refused []string
}

var (
	// ErrOutcomeUnknown reports that contact was lost with a command that may have run.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrRefused reports that a server's own rules do not let a command run. Its reason follows.
	ErrRefused = errors.New("refused")
	// ErrNotSent reports that a runner's place has died or expired, and that the
	// command was certainly not sent. A new runner may be given the same command.
	ErrNotSent = errors.New("the environment no longer exists")
)
