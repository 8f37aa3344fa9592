package execute

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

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
		last := strings.Map(withinLine, running[name].LastLines((n-1)/len(names)))
		for line := range strings.SplitSeq(keepEnd(last, MaxOutput/len(names)), "\n") {
			lines = append(lines, name+": "+line)
		}
	}
	return strings.Join(lines, "\n")
}

func keepEnd(text string, size int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-size):], "")
}

// archive is the long output of a command on servers, in the order in which they ended. With more than one server,
// each line starts with its server's name, so that none can pose as another. It is safe for concurrent use.
type archive struct {
	whole *shell.Capture
	total int
	spool string

	mu    sync.Mutex
	added int
	first map[[sha256.Size]byte]string // the server that first wrote each output
}

func newArchive(servers int, spool string) *archive {
	return &archive{whole: shell.NewCaptureIn(spool), total: servers, spool: spool, first: map[[sha256.Size]byte]string{}}
}

// add keeps one server's output. Half of the room is shared out evenly, so that no server can crowd out the others.
func (a *archive) add(server string, digest [sha256.Size]byte, output *shell.Capture) {
	var err error
	if a.total > 1 {
		named := shell.NewCaptureIn(a.spool)
		defer named.Close()
		output, err = named, copyWithName(named, output, server)
	}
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
	if err := cmp.Or(err, output.WriteKept(a.whole, shell.KeptLimit-a.whole.Total()-othersRoom)); err != nil {
		fmt.Fprintf(a.whole, "[its output could not be kept: %v]\n", err)
	}
}

// copyWithName copies a server's output, and starts each line with its name.
func copyWithName(to io.Writer, output *shell.Capture, server string) error {
	w := transform.NewWriter(&linePrefixer{to: to, prefix: server + "| "}, runes.Map(withinLine))
	return cmp.Or(output.WriteKept(w, shell.KeptLimit), w.Close())
}

// withinLine replaces the characters, other than a newline, with which a text could start a line or redraw one.
func withinLine(r rune) rune {
	switch {
	case r == '\n', r == '\t':
	case r < ' ':
		return '␀' + r // Unicode's picture of it, such as ␛
	case unicode.IsControl(r), r == '\u2028', r == '\u2029':
		return unicode.ReplacementChar
	}
	return r
}

// linePrefixer writes prefix before each line.
type linePrefixer struct {
	to      io.Writer
	prefix  string
	midLine bool
}

func (w *linePrefixer) Write(p []byte) (int, error) {
	out := make([]byte, 0, 2*len(p))
	for line := range bytes.Lines(p) {
		if !w.midLine {
			out = append(out, w.prefix...)
		}
		out, w.midLine = append(out, line...), line[len(line)-1] != '\n'
	}
	_, err := w.to.Write(out)
	return len(p), err
}
