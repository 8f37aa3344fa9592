package shell

import (
	"fmt"
	"strings"
	"sync"

	"gateway/config/secret"
)

// SummaryLimit is the most bytes that a [Screen] returns.
const SummaryLimit = 16 << 10

// margin is kept beyond what a Screen returns, so that a secret is masked before it is cut.
const margin = 16 << 10

// Screen holds the start and the end of a command's output as a terminal would show it: with no escape sequences, and
// the last state of each line that was redrawn. It masks that text, since colour codes can hide a secret from a masker
// of the raw bytes. It is safe for concurrent use.
type Screen struct {
	mask *secret.Masker

	mu         sync.Mutex
	terminal   terminal
	head, tail []byte // the oldest and the newest text, which overlap while there is little
	total      int64
}

// NewScreen returns an empty Screen.
func NewScreen(mask *secret.Masker) *Screen {
	s := &Screen{mask: mask}
	s.terminal.emit = s.keep
	return s
}

// Write never fails.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.terminal.write(p)
	return len(p), nil
}

func (s *Screen) keep(p []byte) {
	const kept = SummaryLimit + margin
	s.total += int64(len(p))
	s.head = append(s.head, p[:min(len(p), SummaryLimit-len(s.head))]...)
	s.tail = append(s.tail, lastBytes(p, kept)...)
	if len(p) > kept || len(s.tail) > 2*kept {
		s.tail = append(s.tail[:0], lastBytes(s.tail, kept)...)
	}
}

// Summary returns valid UTF-8 with no NUL: the whole text, or its head, a marker that counts what was cut, and its tail.
func (s *Screen) Summary() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	total, end := s.total+int64(len(s.terminal.line)), s.end(s.mask.Mask)
	if total <= SummaryLimit && len(end) <= SummaryLimit {
		return text(end)
	}
	const half = (SummaryLimit - markerRoom) / 2
	head := []byte(s.mask.MaskPartial(string(s.head)))
	head, end = trimEnd(head[:min(half, len(head))]), trimStart(lastBytes(end, half))
	return text(head) + cutMarker(max(total-int64(len(head)+len(end)), 0)) + text(end)
}

// LastLines returns up to n final lines of output that may still be growing.
func (s *Screen) LastLines(n int) string {
	s.mu.Lock()
	end := text(trimEnd(trimStart(lastBytes(s.end(s.mask.MaskPartial), SummaryLimit))))
	s.mu.Unlock()
	lines := strings.Split(strings.TrimRight(end, "\n"), "\n")
	return strings.Join(lines[len(lines)-min(max(n, 0), len(lines)):], "\n")
}

// end returns the newest text, masked.
func (s *Screen) end(mask func(string) string) []byte {
	end := mask(string(s.tail) + string(s.terminal.line))
	if s.total > int64(len(s.tail)) { // it may start in the middle of a secret
		end = end[min(len(s.mask.MaskPartial(string(s.tail[:margin]))), len(end)):]
	}
	return []byte(end)
}

func lastBytes(b []byte, n int) []byte { return b[max(0, len(b)-n):] }

func cutMarker(bytes int64) string { return fmt.Sprintf("\n[… %d bytes cut …]\n", bytes) }
