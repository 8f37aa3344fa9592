package main

import (
	"golang.org/x/sys/unix"
)

// bound limits the gateway's memory and the size of its files, so that a fault cannot take the machine.
func (s *subject) bound() {
	check(unix.Prlimit(s.pid(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 2 << 30, Max: 2 << 30}, nil))
	check(unix.Prlimit(s.pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil))
}
