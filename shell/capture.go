package shell

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	keptLimit = 10 << 20
	tailLimit = 1 << 20
	headLimit = keptLimit - tailLimit

	markerRoom = 48 // fits any marker
)

// Capture keeps the start and the end of a command's output in bounded
// memory. It is safe for concurrent use.
type Capture struct {
	mu    sync.Mutex
	head  []byte
	tail  []byte // the newest of what did not fit in head
	total int64
}

// NewCapture returns an empty Capture.
func NewCapture() *Capture { return &Capture{} }

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))

	n := min(len(p), headLimit-len(c.head))
	c.head = appendWithin(c.head, p[:n], keptLimit) // with room for Kept to add the tail

	rest := p[max(n, len(p)-tailLimit):]
	if len(c.tail)+len(rest) > 2*tailLimit {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailLimit:]...)
	}
	if len(rest) < len(p)-n {
		c.tail = c.tail[:0] // bytes were skipped, so what is there no longer adjoins
	}
	c.tail = appendWithin(c.tail, rest, 2*tailLimit)
	return len(p), nil
}

// appendWithin leaves less garbage than append, which grows large slices by a
// quarter. It doubles, and from a quarter of the limit goes there in one step.
func appendWithin(b, p []byte, limit int) []byte {
	if need := len(b) + len(p); need > cap(b) {
		size := max(need, 2*cap(b))
		if size > limit/4 {
			size = limit
		}
		b = append(make([]byte, 0, size), b...)
	}
	return append(b, p...)
}

// Total is the number of bytes written so far.
func (c *Capture) Total() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// Summary returns at most maxBytes of valid UTF-8 with no NUL: the whole
// output, or its head, a marker that counts what was cut, and its tail.
func (c *Capture) Summary(maxBytes int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total <= int64(min(maxBytes, keptLimit)) {
		return text(c.last(int(c.total)))
	}
	if maxBytes < markerRoom {
		return text(trimStart(c.last(max(maxBytes, 0))))
	}
	room := min(maxBytes, keptLimit) - markerRoom
	tail := trimStart(c.last(min(room/2, tailLimit)))
	head := trimEnd(c.head[:min(room-len(tail), len(c.head))])
	return text(head) + c.marker(head, tail) + text(tail)
}

// Kept returns the output as written, valid until the next Write. Past
// 10 MiB, a marker stands for the middle.
func (c *Capture) Kept() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total <= keptLimit {
		return append(c.head, c.tail...)
	}
	tail := c.last(tailLimit - markerRoom)
	return append(append(c.head, c.marker(c.head, tail)...), tail...)
}

func (c *Capture) marker(head, tail []byte) string {
	return cutMarker(c.total - int64(len(head)+len(tail)))
}

// last returns up to n final bytes. Once output was dropped, n must not pass tailLimit.
func (c *Capture) last(n int) []byte {
	if n <= len(c.tail) {
		return c.tail[len(c.tail)-n:]
	}
	fromHead := c.head[max(0, len(c.head)-(n-len(c.tail))):]
	if len(c.tail) == 0 {
		return fromHead
	}
	return slices.Concat(fromHead, c.tail)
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
