package execute

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gateway/shell"
)

// board is the live output of a command on servers. It is safe for concurrent use.
type board struct {
	total int

	mu      sync.Mutex
	ended   int
	running map[string]*shell.Screen // by server
}

func newBoard(servers int) *board {
	return &board{total: servers, running: map[string]*shell.Screen{}}
}

func (b *board) start(server string, screen *shell.Screen) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running[server] = screen
}

func (b *board) end(server string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.running, server)
	b.ended++
}

// LastLines implements [Live]. The servers that are running share the lines.
func (b *board) LastLines(n int) string {
	b.mu.Lock()
	ended, running := b.ended, maps.Clone(b.running)
	b.mu.Unlock()
	names := slices.Sorted(maps.Keys(running))
	if b.total == 1 && len(names) == 1 {
		return running[names[0]].LastLines(n)
	}
	lines := []string{fmt.Sprintf("%d of %d servers have ended; %d running", ended, b.total, len(names))}
	names = names[:min(len(names), max(n-1, 0))]
	for _, name := range names {
		last := running[name].LastLines((n - 1) / len(names))
		for line := range strings.SplitSeq(keepEnd(last, MaxOutput/len(names)), "\n") {
			lines = append(lines, name+": "+line)
		}
	}
	return strings.Join(lines, "\n")
}

func keepEnd(text string, bytes int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-bytes):], "")
}

// archive is the output of a command on servers as it was written, in the order
// in which they ended. It is safe for concurrent use.
type archive struct {
	whole *shell.Capture
	total int

	mu    sync.Mutex
	added int
	first map[[sha256.Size]byte]string // the server that first wrote each output
}

func newArchive(servers int, spool string) *archive {
	return &archive{whole: shell.NewCaptureIn(spool), total: servers, first: map[[sha256.Size]byte]string{}}
}

// add keeps one server's output. Half of the room is shared out evenly, so that no server can crowd out the others.
func (a *archive) add(server string, digest [sha256.Size]byte, output *shell.Capture) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.added++
	if first, seen := a.first[digest]; seen {
		fmt.Fprintf(a.whole, "\n==> %s: the same as %s <==\n", server, first)
		return
	}
	if a.first[digest] = server; a.total > 1 {
		fmt.Fprintf(a.whole, "\n==> %s <==\n", server)
	}
	othersRoom := int64(shell.KeptLimit / 2 / a.total * (a.total - a.added))
	if err := output.WriteKept(a.whole, shell.KeptLimit-a.whole.Total()-othersRoom); err != nil {
		fmt.Fprintf(a.whole, "[its output could not be kept: %v]\n", err)
	}
}
