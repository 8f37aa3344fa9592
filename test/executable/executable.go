// Package executable writes programs for tests that run in parallel.
package executable

import (
	"os"
	"syscall"
)

// Write is [os.WriteFile] for a file that will be run. A child that another test forked meanwhile
// would keep the file open for a moment, and running it would then fail with "text file busy".
func Write(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o755)
}
