// Package fence confines processes with Landlock and seccomp.
//
// Start at [New]. A [Fence] is one thread that has given up its rights for
// good; what it starts inherits that, while the rest of the process stays
// free.
package fence

// Policy says what confined processes may touch. Its paths are absolute.
type Policy struct {
	Write   []string
	Read    []string
	Path    []string // the folders on PATH, whose toolchains stay readable
	Tools   []string // what those toolchains need from elsewhere
	Private []string // unreadable, but for what the lists above name inside them
	Homes   []string // as Private, but only their dot-files pass that on through a link
	Hide    []string // as Private, but toolchains too; an error inside Write
	Sockets []string

	SharedMemory string // the folder that stands in for /dev/shm

	Network bool // IP sockets, with each connection put to the daemon
	// OpenNetwork adds UDP, the real resolver and listening on any address. Where calls
	// cannot be intercepted, it leaves the network unfiltered, and without it there is none.
	OpenNetwork bool

	LookOnly bool // Write, Sockets and Network grant nothing

	// LooseAttributes leaves the modes, times and priorities of what lies outside
	// the fence unguarded, for hosts where no broker can run.
	LooseAttributes bool

	MaxABI int // if not zero, use no newer Landlock than this
}
