// Package sockets makes a confined command's socket calls for it, in its keeper.
//
// Start at [Session.Serve]. Seccomp hands over socket, bind, connect and listen.
// The keeper makes each IP socket, gives it to the command and keeps a copy. At
// connect it reads the address once, puts a [Question] to the daemon, connects
// its copy and closes that. The data then flows with nothing in between.
//
// One rule holds all of this up: the command's own connect and listen never
// reach the kernel, because it could change their arguments after any check.
// The calls that do proceed are harmless whatever their arguments have become.
//
// Unless the network is open, a "UDP" socket leads only to the keeper, which
// answers every name with a stand-in address. So a connection arrives with its
// name, and no query leaves the host before that name is allowed.
package sockets

import (
	"net/netip"
	"syscall"
)

// MaxPacket bounds a [Question] or an [Answer], each of which is one packet of JSON.
const MaxPacket = 4 << 10

// MaxAddrs is the most addresses that an [Answer] holds.
const MaxAddrs = 16

// Topic says what a [Question] is about.
type Topic string

// The topics.
const (
	Connect Topic = "connect" // may the command connect to Name or Addr?
	Serving Topic = "serving" // the command has started Server
	Share   Topic = "share"   // may it use Server, which another command started?
)

// Question goes from a keeper to the daemon. Many may be open at once.
type Question struct {
	ID    uint64
	Topic Topic
	Name  string     `json:",omitempty"` // as the command looked it up
	Addr  netip.Addr `json:",omitzero"`  // if there is no Name
	Port  uint16     `json:",omitempty"`
	// Server is what listens at a loopback Addr. It is zero if nothing does, and then nobody need be asked.
	Server Server `json:",omitzero"`
}

// Server identifies a listening socket by something that no command can forge.
type Server struct {
	Cookie uint64 `json:",omitempty"` // the kernel's number for a TCP socket, which it never reuses
	Keeper int    `json:",omitempty"` // the process that made a Unix socket listen
}

// Answer is the daemon's reply to the [Question] with the same ID.
type Answer struct {
	ID    uint64
	Addrs []netip.Addr  `json:",omitempty"` // the only ones that may be dialled, best first
	Errno syscall.Errno `json:",omitempty"` // what the command's call fails with
}
