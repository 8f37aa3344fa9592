// Package keeper is the parent of local commands on Linux.
//
// A binary that imports it becomes a keeper when started under [Name]. A keeper
// runs one command at a time and adopts that command's orphans, so that it can
// end them all. It serves a packet socket on descriptor 3: each [Request] gets
// a [Started] and, unless that holds an error, an [Ended]. End of input, which
// is also how the daemon's death looks, stops the command and the keeper.
package keeper

import (
	"encoding/json"
	"time"
)

const (
	// Name is a keeper's only argument. It avoids the daemon's name, so that a
	// kill by name leaves the keeper to clean up.
	Name = "command-keeper"

	// MaxRequest bounds a packet to a keeper.
	MaxRequest = 192 << 10
	// MaxReply bounds a packet from one.
	MaxReply = 32 << 10
	// MaxLine bounds [Request.Line] to what an empty socket takes whole or not at all.
	MaxLine = 4096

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
	// Duplex gives the program an input, and an output apart from its errors.
	Duplex bool
	// Line, if set, says that the program is a shell, and that one which is
	// running already does the same as Argv in Dir when it reads this.
	Line []byte `json:",omitempty"`
}

// Started gives the command's process id, or why it did not start. It travels
// with the far ends of the command's pipes: for errors and, under
// [Request.Duplex], for input and output.
type Started struct {
	PID   int
	Error string
}

// Ended says how a command ended.
type Ended struct {
	Code     int
	Stopped  bool
	Killed   []string
	Reusable bool // the keeper has no children left, and takes another request
}
