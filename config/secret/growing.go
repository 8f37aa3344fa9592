package secret

import (
	"io"
	"strings"
)

// Growing masks a text that is shown again each time it grows. It reads only
// the new part, so a long text costs no more than if it had come whole.
type Growing struct {
	masker *Masker
	seen   string
	masked *strings.Builder
	writer io.Writer
}

// Growing returns a Growing, which is for one goroutine at a time.
func (m *Masker) Growing() Growing { return Growing{masker: m} }

// Mask is [Masker.MaskPartial]. A text that does not continue the last one starts afresh.
func (g *Growing) Mask(text string) string {
	fresh, continues := strings.CutPrefix(text, g.seen)
	if !continues || g.writer == nil {
		g.masked = new(strings.Builder)
		g.writer = g.masker.Writer(g.masked)
	}
	g.seen = text
	_, _ = io.WriteString(g.writer, fresh) // a Builder takes everything
	return g.masked.String()
}
