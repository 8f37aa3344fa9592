package shell

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCaptureKeepsTheTrueEnds(t *testing.T) {
	var all []byte
	for i := 0; len(all) < 15<<20; i++ {
		all = fmt.Appendf(all, "%d\n", i)
	}
	for _, size := range []int{0, 100, inMemory, inMemory + 1, headLimit + 5, KeptLimit, KeptLimit + 1, len(all)} {
		for _, chunk := range []int{4099, tailLimit + 7, len(all)} {
			c, want := NewCapture(), all[:size]
			for rest := want; len(rest) > 0; rest = rest[min(chunk, len(rest)):] {
				_, _ = c.Write(rest[:min(chunk, len(rest))])
			}
			var kept bytes.Buffer
			if err := c.WriteKept(&kept, 1<<30); err != nil {
				t.Fatal(err)
			}
			for limit, got := range map[int][]byte{16 << 10: []byte(c.Summary(16 << 10)), KeptLimit: kept.Bytes()} {
				head, rest, cut := bytes.Cut(got, []byte("\n[… "))
				count, tail, _ := bytes.Cut(rest, []byte(" bytes cut …]"))
				tail = tail[min(1, len(tail)):] // a newline or a space
				whole := !cut && bytes.Equal(got, want)
				ends := size > limit && len(tail) > 0 && bytes.HasPrefix(want, head) && bytes.HasSuffix(want, tail) &&
					string(count) == fmt.Sprint(size-len(head)-len(tail))
				if c.Total() != int64(size) || len(got) > limit || !whole && !ends {
					t.Errorf("%d bytes in writes of %d: the %d kept of at most %d are wrong", size, chunk, len(got), limit)
				}
			}
		}
	}
}

func TestSummaryIsAlwaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", "😀", "\x00", "\xff", "\n"}), 1, 4).Draw(t, "unit")
		output := strings.Repeat(strings.Join(unit, ""), rapid.IntRange(0, 99).Draw(t, "times"))
		limit := rapid.IntRange(0, 200).Draw(t, "limit")
		c := NewCapture()
		_, _ = c.Write([]byte(output))
		got := c.Summary(limit)
		clean := utf8.ValidString(output) && !strings.Contains(output, "\x00")
		if len(got) > limit || !utf8.ValidString(got) || strings.Contains(got, "\x00") || clean && strings.Contains(got, "?") {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkCapture500MB(b *testing.B) {
	chunk := make([]byte, 50_000)
	b.ReportAllocs()
	for b.Loop() {
		c := NewCapture()
		for range 10_000 {
			_, _ = c.Write(chunk)
		}
	}
}
