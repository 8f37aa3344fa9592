// Package tail keeps the last of what a child process prints, to explain its end.
package tail

import (
	"fmt"
	"strings"
	"sync"
)

const kept = 2 << 10

// Writer keeps the end of what is written to it. It is safe for concurrent use.
type Writer struct {
	// Overflow, if set, is called when more than Limit bytes have come since the last Take.
	Overflow func()
	Limit    int

	mu    sync.Mutex
	last  []byte
	total int
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = append(w.last, p[max(0, len(p)-kept):]...)
	w.last = w.last[max(0, len(w.last)-kept):]
	if w.total += len(p); w.Overflow != nil && w.total > w.Limit {
		w.Overflow()
	}
	return len(p), nil
}

// Take returns what is kept, and starts afresh.
func (w *Writer) Take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(w.last), ""))
	w.last, w.total = nil, 0
	return text
}

// Explain takes what is kept and adds it to err.
func (w *Writer) Explain(err error) error {
	if text := w.Take(); text != "" {
		return fmt.Errorf("%w; it last printed: %s", err, text)
	}
	return err
}
