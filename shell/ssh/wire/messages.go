package wire

import (
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/egress"
)

// Narrowing is the part of a channel's sandbox that holds on a server too. It can only take away from the node's own.
type Narrowing struct {
	Network string   `json:"network"` // as in a config: false, ask or true
	Hide    []string `json:"hide,omitempty"`
}

// NarrowingOf returns what a node is told of box. The rest of it is about the gateway's own host.
func NarrowingOf(box config.Sandbox) Narrowing {
	if box.Off {
		box.Network = config.NetworkOpen
	}
	return Narrowing{Network: box.Network.String(), Hide: box.Hide}
}

// Limit returns the widest network that n leaves.
func (n Narrowing) Limit() config.Network {
	for _, network := range []config.Network{config.NetworkAsk, config.NetworkOpen} {
		if n.Network == network.String() {
			return network
		}
	}
	return config.NetworkOff
}

// Run asks for a [shell.Command].
type Run struct {
	Script  string        `json:"script,omitempty"`
	Args    []string      `json:"args,omitempty"`
	Dir     string        `json:"dir,omitempty"`
	Env     []string      `json:"env,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Mode    shell.Mode    `json:"mode"`
	Detach  bool          `json:"detach,omitempty"`
	Network Network       `json:"network,omitzero"`
	Origin  shell.Origin  `json:"origin"`
	Sandbox Narrowing     `json:"sandbox"`
	// Secrets lists the gateway's secrets that are already in Script or Args, so that the node can mask them in its log.
	Secrets []string `json:"secrets,omitempty"`
}

// Network is a [shell.Network].
type Network struct {
	Hosts        []string `json:"hosts,omitempty"`
	Listed       []string `json:"listed,omitempty"`
	Public       bool     `json:"public,omitempty"`
	Conversation string   `json:"conversation,omitempty"`
	Asks         bool     `json:"asks,omitempty"` // there is somebody to put a [Question] to
}

// Question asks whether a running command may connect to a host.
type Question struct {
	Number uint32 `json:"number"`
	egress.Question
}

// Answer answers the [Question] with its number.
type Answer struct {
	Number uint32 `json:"number"`
	Allow  bool   `json:"allow"`
}

// Outcome says what became of a [Run].
type Outcome string

// The outcomes.
const (
	Ran        Outcome = "ran"
	Refused    Outcome = "refused"
	NotStarted Outcome = "not started"
	Unknown    Outcome = "unknown"
)

// Ending is the reply to a [Run]. The fields after Reason are those of a [shell.Exit].
type Ending struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"` // unless it ran

	Code     int      `json:"code,omitempty"`
	TimedOut bool     `json:"timed_out,omitempty"`
	Stopped  bool     `json:"stopped,omitempty"`
	Killed   []string `json:"killed,omitempty"`
	Hints    []string `json:"hints,omitempty"`
	Reached  []string `json:"reached,omitempty"`
	Refused  []string `json:"refused,omitempty"`
}

// Facts are what a node says of itself.
type Facts struct {
	Version   string `json:"version"`
	Host      string `json:"host"`
	System    string `json:"system"`
	User      string `json:"user"`
	Workspace string `json:"workspace"`
	// Confinement is a short line for a card.
	Confinement string `json:"confinement"`
	// Escalate is set if it takes unconfined calls.
	Escalate bool `json:"escalate"`
	// Commands names the commands in the node's own file.
	Commands []string `json:"commands,omitempty"`
	// Problem says why it would refuse confined commands, or is empty.
	Problem string `json:"problem,omitempty"`
}
