package sockets

// Refusals is a set of the things that a command was refused by its keeper, with no question to the daemon.
type Refusals uint32

// The members of [Refusals].
const (
	RefusedDatagram Refusals = 1 << iota // UDP other than DNS, ICMP or a raw socket
	RefusedRecord                        // a look-up of anything but a name's addresses
	RefusedListen                        // on an address other than loopback
	RefusedUnseen                        // a call whose arguments the kernel hides, as it does those of an unreadable program
)
