package shell

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"gateway/shell/spool"
)

const (
	// KeptLimit is the most that a [Capture] keeps.
	KeptLimit = 10 << 20
	tailLimit = 1 << 20
	headLimit = KeptLimit - tailLimit

	inMemory   = 32 << 10 // output of up to this size never touches the disk
	markerRoom = 48       // fits any marker
)

// Capture keeps the start and the end of a command's output, byte for byte. Long
// output goes to a file with no name. It is safe for concurrent use, and must be closed.
type Capture struct {
	dir string

	mu    sync.Mutex
	total int64
	short []byte // all of the output, until there is a file
	// file holds the first headLimit bytes, and after them a ring of the newest tailLimit.
	file *spool.File
	lost error // why the output is no longer kept
}

// NewCapture returns an empty Capture that uses the system's temporary folder.
func NewCapture() *Capture { return NewCaptureIn("") }

// NewCaptureIn returns an empty Capture that keeps long output in dir.
func NewCaptureIn(dir string) *Capture { return &Capture{dir: dir} }

// Write never fails, so that a full disk does not stop the command. [Capture.WriteKept] reports it.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.lost != nil:
	case c.file == nil && len(c.short)+len(p) <= inMemory:
		c.short = append(c.short, p...)
	default:
		if err := c.spill(p); err != nil {
			c.drop(err)
		}
	}
	c.total += int64(len(p))
	return len(p), nil
}

func (c *Capture) spill(p []byte) (err error) {
	if c.file == nil {
		if c.file, err = spool.Temp(c.dir); err != nil {
			return err
		}
		if _, err := c.file.WriteAt(c.short, 0); err != nil {
			return err
		}
		c.short = nil
	}
	for at := c.total; len(p) > 0; {
		offset, room := locate(at)
		n, err := c.file.WriteAt(p[:min(int64(len(p)), room)], offset)
		if err != nil {
			return err
		}
		p, at = p[n:], at+int64(n)
	}
	return nil
}

// locate returns where in the file a byte of the output belongs, and how many fit there in a row.
func locate(at int64) (offset, room int64) {
	if at >= headLimit {
		at = headLimit + (at-headLimit)%tailLimit
	}
	return at, KeptLimit - at
}

func (c *Capture) drop(why error) {
	if c.file != nil {
		_ = c.file.Close() // nothing will read it
	}
	c.file, c.short, c.lost = nil, nil, why
}

// Close frees what was kept. A nil Capture may be closed too.
func (c *Capture) Close() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(os.ErrClosed)
	}
}

// Total is the number of bytes written so far.
func (c *Capture) Total() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// WriteKept copies the output so far to w. Past limit bytes, or [KeptLimit], a
// marker stands for the middle. Writes to the Capture wait meanwhile.
func (c *Capture) WriteKept(w io.Writer, limit int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost != nil {
		return c.lost
	}
	head, tail := c.ends(limit)
	kept := c.section(0, head)
	if cut := c.total - head - tail; cut > 0 {
		marker := strings.TrimSuffix(cutMarker(cut), "\n") + " " // the rest of a cut line must not look like a line's start
		kept = io.MultiReader(kept, strings.NewReader(marker), c.section(c.total-tail, c.total))
	}
	_, err := io.Copy(w, kept)
	return err
}

// Summary returns at most maxBytes of valid UTF-8 with no NUL: the whole
// output, or its head, a marker that counts what was cut, and its tail.
func (c *Capture) Summary(maxBytes int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	read := func(from, to int64) []byte {
		b, _ := io.ReadAll(c.section(from, to)) // what cannot be read counts as cut
		return b
	}
	switch limit := int64(max(maxBytes, 0)); {
	case c.lost == nil && c.total <= min(limit, KeptLimit):
		return text(read(0, c.total))
	case limit < markerRoom:
		return text(trimStart(read(max(c.total-limit, 0), c.total)))
	}
	start, end := c.ends(int64(maxBytes))
	head, tail := trimEnd(read(0, start)), trimStart(read(c.total-end, c.total))
	return text(head) + cutMarker(c.total-int64(len(head)+len(tail))) + text(tail)
}

// ends returns how much of the start and of the end of the output fit in limit bytes.
func (c *Capture) ends(limit int64) (head, tail int64) {
	if limit = min(limit, KeptLimit); c.total <= limit {
		return c.total, 0
	}
	room := max(limit-markerRoom, 0)
	tail = min(room/2, tailLimit)
	return room - tail, tail
}

// section reads the output between two positions, which must both be kept.
func (c *Capture) section(from, to int64) io.Reader {
	if c.file == nil {
		return io.NewSectionReader(bytes.NewReader(c.short), from, to-from)
	}
	offset, room := locate(from)
	n := min(to-from, room)
	return io.MultiReader(io.NewSectionReader(c.file, offset, n), io.NewSectionReader(c.file, headLimit, to-from-n))
}

// trimStart drops the rest of a character that began before b.
func trimStart(b []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(b) > 0 && !utf8.RuneStart(b[0]); i++ {
		b = b[1:]
	}
	return b
}

// trimEnd drops the start of a character that ends after b.
func trimEnd(b []byte) []byte {
	for i := len(b) - 1; i >= max(0, len(b)-utf8.UTFMax); i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return b[:i]
		}
	}
	return b
}

// text replaces what is not text with a single byte, so that it never grows.
func text(b []byte) string {
	return strings.ReplaceAll(string(bytes.ToValidUTF8(b, []byte("?"))), "\x00", "?")
}
