// Package reexec lets a test binary run commands in-process.
//
// The gateway starts copies of itself as a command's keeper and as a
// container's proxy. In a test, that copy is the test binary.
package reexec

import (
	"os"

	"gateway/shell/egress/proxy"
	"gateway/shell/local/keeper"
)

// Dispatch does what the gateway's main does in such a copy, and otherwise
// returns. Call it first in TestMain.
func Dispatch() {
	switch os.Args[0] {
	case keeper.Name:
		keeper.Serve()
	case proxy.Name:
		proxy.Serve()
	}
}
