// Package keeper is the parent of local commands on Linux.
//
// A binary that runs commands must call [Serve] when started under [Name]. A keeper
// runs one command at a time and adopts that command's orphans, so that it can
// end them all. It serves a packet socket on descriptor 3: each [Request] gets
// a [Started] and, unless that holds an error, an [Ended]. End of input, which
// is also how the daemon's death looks, stops the command and the keeper.
package keeper

import (
	"encoding/json"
	"time"

	"gateway/shell/local/internal/sockets"
)

const (
	// Name is the name that a keeper is started under. It avoids the daemon's name, so that a
	// kill by name leaves the keeper to clean up.
	Name = "command-keeper"

	// MaxRequest bounds a packet to a keeper.
	MaxRequest = 192 << 10
	// MaxReply bounds a packet from one.
	MaxReply = 32 << 10

	// Grace is the time between TERM and KILL.
	Grace = 2 * time.Second
	// StopLimit is the most that a keeper spends on ending a command.
	StopLimit = Grace + 3*time.Second
)

// Request is a program to start.
type Request struct {
	Path, Dir []byte // bytes, as JSON would alter strings that are not UTF-8
	Argv, Env [][]byte
	Policy    json.RawMessage `json:",omitempty"` // a fence.Policy; none: unconfined
	Detach    bool
	// Duplex gives the program an output apart from its errors.
	Duplex bool
}

// Started gives the command's process id, or why it did not start. It travels
// with the far ends of the command's pipes: for errors, for input and, under
// [Request.Duplex], for output.
type Started struct {
	PID   int
	Asks  bool // one more descriptor follows, on which package sockets asks its questions
	Error string
}

// Ended says how a command ended.
type Ended struct {
	Code         int
	Stopped      bool
	Killed       []string
	Refusals     sockets.Refusals
	RefusedFiles []string // some that it was not let change or connect to
	Reusable     bool     // the keeper has no children left, and takes another request
}
