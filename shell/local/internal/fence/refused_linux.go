package fence

import (
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	// These keep the list well within one packet to the daemon.
	maxRefused     = 4
	maxRefusedName = 512

	// optionalServices are tried by the C library on its own, and programs do well without them.
	optionalServices = "/run/nscd /run/systemd/userdb /run/systemd/journal /run/systemd/resolve /var/lib/sss /dev/log"
)

// refused holds the first few files that the broker would not change or connect to.
type refused struct {
	mu    sync.Mutex
	names []string
}

// note adds the file that a descriptor of ours stands for.
func (r *refused) note(fd int) {
	name, err := os.Readlink(descriptorPath(fd))
	if err != nil || len(name) > maxRefusedName || withinAny(name, strings.Fields(optionalServices)) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.names) < maxRefused && !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
}

// Refused returns some of the files that commands were not let change or connect to since the last call.
func (f *Fence) Refused() []string {
	f.refused.mu.Lock()
	defer f.refused.mu.Unlock()
	names := f.refused.names
	f.refused.names = nil
	return names
}
