package egress

import (
	"slices"
	"sync"
)

// MaxTallied is how many hosts a [Tally] keeps of those reached, and of those refused.
const MaxTallied = 32

// Tally keeps the first hosts that a command reached and was refused, each once, as
// host:port. The zero value is ready, and it is safe for concurrent use.
type Tally struct {
	mu               sync.Mutex
	reached, refused []string
}

// Reach notes a connection that was let through.
func (t *Tally) Reach(hostPort string) { t.add(&t.reached, hostPort) }

// Refuse notes a connection that was refused.
func (t *Tally) Refuse(hostPort string) { t.add(&t.refused, hostPort) }

func (t *Tally) add(list *[]string, hostPort string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(*list) < MaxTallied && !slices.Contains(*list, hostPort) {
		*list = append(*list, hostPort)
	}
}

// Lists returns the hosts so far, in the order in which they were first noted.
func (t *Tally) Lists() (reached, refused []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.reached), slices.Clone(t.refused)
}
