//go:build !linux

package keeper

import "log"

// Serve fails, since only Linux has keepers.
func Serve() { log.Fatal(Name + ": this system has no keepers") }
