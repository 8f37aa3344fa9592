package secret

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// MinLength is the shortest value that is Masked; shorter ones occur by chance.
const MinLength = 6

// Masker replaces secret values in text. The zero value masks nothing, and all
// methods are safe for concurrent use.
type Masker struct {
	adding sync.Mutex
	set    atomic.Pointer[secretSet]
}

// NewMasker returns a Masker that starts with secrets.
func NewMasker(secrets ...Value) *Masker {
	m := new(Masker)
	m.Add(secrets...)
	return m
}

// Add masks secrets from now on, also as they appear inside a URL or JSON.
// Nothing is ever removed: a token that a reload replaced may still be valid.
func (m *Masker) Add(secrets ...Value) {
	m.adding.Lock()
	defer m.adding.Unlock()
	var values []string
	if old := m.set.Load(); old != nil {
		values = slices.Clone(old.sorted)
	}
	for _, s := range secrets {
		if len(s.value) >= MinLength {
			values = append(values, spellings(s.value)...)
		}
	}
	if len(values) > 0 {
		m.set.Store(newSecretSet(values))
	}
}

func spellings(value string) []string {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), url.User(value).String()}
	for _, html := range []bool{true, false} {
		var b strings.Builder
		enc := json.NewEncoder(&b)
		enc.SetEscapeHTML(html)
		if enc.Encode(value) == nil {
			forms = append(forms, b.String()[1:b.Len()-len("\"\n")])
		}
	}
	return forms
}

// MaskAll returns a masked copy of each text.
func (m *Masker) MaskAll(texts []string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, m.Mask(text))
	}
	return masked
}

// Mask returns text with every secret replaced.
func (m *Masker) Mask(text string) string {
	set := m.set.Load()
	if start, _ := set.next([]byte(text), 0); start < 0 {
		return text
	}
	out, _ := set.replace(nil, []byte(text), 0, len(text))
	return string(out)
}

// MaskPartial is Mask for text that is still growing: it also withholds a tail
// that could be the start of a secret.
func (m *Masker) MaskPartial(text string) string {
	set, b := m.set.Load(), []byte(text)
	out, _ := set.replace(nil, b, 0, set.settled(b))
	return string(out)
}

// Writer returns a writer that masks what it passes to w, even a secret that is
// split over writes. Close flushes the withheld tail and leaves w open. The
// writer is for one goroutine at a time.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &maskWriter{masker: m, w: w} }

type maskWriter struct {
	masker  *Masker
	w       io.Writer
	pending []byte // shorter than the longest secret
	covered int    // how much of pending an earlier mask already stands for
	out     []byte
}

func (w *maskWriter) Write(p []byte) (int, error) {
	set, text := w.masker.set.Load(), p
	if len(w.pending) > 0 {
		w.pending = append(w.pending, p...)
		text = w.pending
	}
	if err := w.flush(set, text, set.settled(text)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *maskWriter) Close() error { return w.flush(w.masker.set.Load(), w.pending, len(w.pending)) }

func (w *maskWriter) flush(set *secretSet, text []byte, end int) error {
	w.out, w.covered = set.replace(w.out[:0], text, w.covered, end)
	w.pending = append(w.pending[:0], text[end:]...)
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.w.Write(w.out)
	return err
}

// A secretSet finds any number of secrets in one pass. The first MinLength
// bytes of a secret hold `stride` runs of four bytes, so it is enough to look up
// the run at every stride-th position of the text. A nil set is empty.
type secretSet struct {
	sorted  []string
	byHead  map[[MinLength]byte][]string
	runs    [1 << 10]uint64 // a bit for the hash of each run
	longest int
}

const stride = MinLength - 3

func runHash(b []byte) uint16 { return uint16(binary.LittleEndian.Uint32(b) * 0x9e3779b1 >> 16) }

func newSecretSet(values []string) *secretSet {
	slices.Sort(values)
	s := &secretSet{sorted: slices.Compact(values), byHead: map[[MinLength]byte][]string{}}
	for _, v := range s.sorted {
		head := [MinLength]byte([]byte(v))
		s.byHead[head] = append(s.byHead[head], v)
		s.longest = max(s.longest, len(v))
		for i := range stride {
			h := runHash(head[i:])
			s.runs[h/64] |= 1 << (h % 64)
		}
	}
	return s
}

// next returns the leftmost, longest secret in text[from:], or -1.
func (s *secretSet) next(text []byte, from int) (start, end int) {
	if s == nil {
		return -1, -1
	}
	for i := from + stride - 1; i+4 <= len(text); i += stride {
		if h := runHash(text[i:]); s.runs[h/64]&(1<<(h%64)) == 0 {
			continue
		}
		for at := i - stride + 1; at <= i && at+MinLength <= len(text); at++ {
			for _, v := range slices.Backward(s.byHead[[MinLength]byte(text[at:])]) {
				if len(text)-at >= len(v) && string(text[at:at+len(v)]) == v {
					return at, at + len(v)
				}
			}
		}
	}
	return -1, -1
}

// replace appends text[done:limit] to out, with one mask for each stretch of
// overlapping secrets. It also returns how far past limit the last mask reaches.
func (s *secretSet) replace(out, text []byte, done, limit int) ([]byte, int) {
	for start, end := s.next(text, 0); start >= 0 && start < limit; start, end = s.next(text, start+1) {
		if start >= done {
			out = append(append(out, text[done:start]...), Masked...)
		}
		done = max(done, end)
	}
	if done >= limit {
		return out, done - limit
	}
	return append(out, text[done:limit]...), 0
}

// settled returns how much of text is left once a tail that more text could
// turn into a secret is taken off.
func (s *secretSet) settled(text []byte) int {
	if s == nil {
		return len(text)
	}
	from := max(0, len(text)-s.longest+1)
	window := string(text[from:])
	for i := range len(window) {
		tail := window[i:]
		at, whole := slices.BinarySearch(s.sorted, tail)
		if whole {
			at++
		}
		if at < len(s.sorted) && strings.HasPrefix(s.sorted[at], tail) {
			return from + i
		}
	}
	return len(text)
}
