package shell

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"gateway/config/secret"
)

func screenOf(output string, chunk int, secrets ...secret.Value) *Screen {
	s := NewScreen(secret.NewMasker(secrets...))
	for p := range slices.Chunk([]byte(output), chunk) {
		_, _ = s.Write(p)
	}
	return s
}

func TestOutputReadsAsOnATerminal(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mFAILED\x1b[0m\n":                            "FAILED\n",
		"\x1b[38:5:9ma\x1b(B\x1b[m\tb\x1b[?25h\x1b=\a":         "a\tb",
		"one\r\ntwo\r\r\n":                                     "one\ntwo\n",
		" 10% ██\r100% █████\r\n":                              "100% █████\n",
		"héllo\rwö":                                            "wöllo",
		"fetching\r\x1b[Kok\nfetching\x1b[2K\x1b[1Gdone":       "ok\ndone",
		"N\bNA\bA_\bx":                                         "NAx",
		"a\x1b[3Cb\x1b[2Dc\x1b[8Gd":                            "a  cb  d",
		"\x1b]0;title\a\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\": "a",
		"a\x1b]never ended\nb\x1b[\nc\x1b":                     "a\nb\nc",
		"\x1b[Htop\x1b[2;1Hnext\fpage":                         "top\nnext\npage",
		"a\x00\xffb":                                           "a??b",
	} {
		for _, chunk := range []int{1, 3, len(output)} {
			if got := screenOf(output, chunk).Summary(); got != want {
				t.Errorf("%q in writes of %d: got %q, want %q", output, chunk, got, want)
			}
		}
	}
}

func TestAProgressBarLeavesRoomForTheResult(t *testing.T) {
	s := screenOf("one\ntwo\n"+strings.Repeat("\r\x1b[32m 10%", 50_000)+"\r 99%", 4099)
	if got := s.Summary(); got != "one\ntwo\n 99%" {
		t.Errorf("got %q", got)
	}
	for n, want := range map[int]string{0: "", 2: "two\n 99%", 9: "one\ntwo\n 99%"} {
		if got := s.LastLines(n); got != want {
			t.Errorf("last %d: got %q, want %q", n, got, want)
		}
	}
}

func TestScreenKeepsTheTrueEnds(t *testing.T) {
	var all strings.Builder
	for i := range 40_000 {
		fmt.Fprintln(&all, i)
	}
	for _, size := range []int{SummaryLimit + 1, SummaryLimit + margin + 1, all.Len()} {
		for _, chunk := range []int{7, 4099, size} {
			want := all.String()[:size]
			got := screenOf(want, chunk).Summary()
			head, _, _ := strings.Cut(got, "\n[… ")
			_, tail, _ := strings.Cut(got, " …]\n")
			if len(head) < 8000 || len(tail) < 8000 ||
				got != want[:len(head)]+cutMarker(int64(size-len(head)-len(tail)))+want[size-len(tail):] {
				t.Errorf("%d bytes in writes of %d: the summary is wrong", size, chunk)
			}
		}
	}
}

func TestNoPartOfAColouredSecretShows(t *testing.T) {
	token := secret.New(strings.Repeat("Q", 50) + strings.Repeat("Z", 50))
	coloured := strings.Repeat("Q", 50) + "\x1b[31m\x1b[K" + strings.Repeat("Z", 50) + "\x1b[m "
	for _, times := range []int{1, 170, 700, 1001} {
		s := screenOf(strings.Repeat(coloured, times), 4099, token)
		summary := s.Summary()
		_, _ = s.Write([]byte(coloured[:70]))
		if got := summary + s.LastLines(8); strings.ContainsAny(got, "QZ") || !strings.Contains(summary, secret.Masked) {
			t.Errorf("%d times: got %.200q", times, got)
		}
	}
}

func TestAScreenAlwaysHoldsBoundedText(t *testing.T) {
	pieces := []string{"a", "é", "\x80", "\x00", "\n", "\r", "\b", "\x1b", "[", "]", "999", "1", "C", "D", "G", "K", "\x1b["}
	rapid.Check(t, func(t *rapid.T) {
		unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "unit"), "")
		s := screenOf(strings.Repeat(unit, rapid.IntRange(1, 5000).Draw(t, "times")), rapid.IntRange(1, 9000).Draw(t, "chunk"))
		got := s.Summary()
		if len(got) > SummaryLimit || len(s.terminal.line) > wrapAt || !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b\r\b") {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkScreen(b *testing.B) {
	for name, unit := range map[string]string{"plain": "a line of a log\n", "colour": "\x1b[32mok\x1b[m a test\n", "bar": "\r 10% ████"} {
		b.Run(name, func(b *testing.B) {
			s, chunk := NewScreen(secret.NewMasker()), bytes.Repeat([]byte(unit), 2000)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = s.Write(chunk)
			}
		})
	}
}
