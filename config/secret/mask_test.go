package secret

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMaskerKnowsEachSpelling(t *testing.T) {
	var m Masker
	equal(t, m.Mask("nothing yet"), "nothing yet")
	m.Add(New(`12:a/b "<c>"`), New("short"))
	m.Add(New("abcdefgh"))
	for _, text := range []string{`12:a/b "<c>"`, "12%3Aa%2Fb+%22%3Cc%3E%22", "12:a%2Fb%20%22%3Cc%3E%22", `12:a/b \"<c>\"`, `12:a/b \"\u003cc\u003e\"`, "abcdefgh"} {
		equal(t, m.Mask("short "+text+"!"), "short [secret]!")
	}
	equal(t, m.MaskPartial("abcdefgh and abc"), "[secret] and ")
	equal(t, m.MaskPartial("abc!"), "abc!")
}

// maskSlowly is the plain statement of what a Masker does.
func maskSlowly(text string, secrets []string) string {
	var out strings.Builder
	done := 0
	for i := range len(text) {
		end := 0
		for _, s := range secrets {
			if strings.HasPrefix(text[i:], s) {
				end = max(end, i+len(s))
			}
		}
		if i >= done && end > 0 {
			out.WriteString(Masked)
		} else if i >= done {
			out.WriteByte(text[i])
		}
		done = max(done, end)
	}
	return out.String()
}

func TestMaskingDoesNotDependOnHowTextIsSplit(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching("[ab]{6,9}"), 1, 4).Draw(t, "secrets")
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching("[abc]{0,5}"))).Draw(t, "pieces"), "")
		var m Masker
		for _, s := range secrets {
			m.Add(New(s))
		}
		want := maskSlowly(text, secrets)
		var out bytes.Buffer
		w, growing := m.Writer(&out), m.Growing()
		for at := 0; at < len(text); {
			next := min(len(text), at+rapid.IntRange(1, 12).Draw(t, "size"))
			_, _ = io.WriteString(w, text[at:next])
			if at = next; !strings.HasPrefix(want, m.MaskPartial(text[:at])) {
				t.Fatalf("partial text %q is no prefix of %q", m.MaskPartial(text[:at]), want)
			}
			for _, shown := range []string{text[:at], text[:at/2], text[:at]} { // it grows, and is taken back
				if got := growing.Mask(shown); got != m.MaskPartial(shown) {
					t.Fatalf("the growing text %q is shown as %q, want %q", shown, got, m.MaskPartial(shown))
				}
			}
		}
		if err := w.Close(); err != nil || out.String() != want || m.Mask(text) != want {
			t.Fatalf("streamed %q, whole %q, want %q (%v)", out.String(), m.Mask(text), want, err)
		}
	})
}

func BenchmarkMaskWriter(b *testing.B) {
	var m Masker
	for i := range 200 {
		m.Add(New(fmt.Sprintf("%d:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw", 7919*i+100_000)))
	}
	chunk := bytes.Repeat([]byte("2030-01-02 GET /index.html 200 in 12 ms from a client somewhere\n"), 512)
	w := m.Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func FuzzMasker(f *testing.F) {
	f.Add("xx abcabcabc defghi!", "abcabc", "c defg", uint8(7))
	f.Fuzz(func(t *testing.T, text, first, second string, size uint8) {
		var forms []string
		for _, hidden := range []string{first, second} {
			if len(hidden) >= MinLength {
				forms = append(forms, spellings(hidden)...)
			}
		}
		m, want := NewMasker(New(first), New(second)), maskSlowly(text, forms)
		var out strings.Builder
		w := m.Writer(&out)
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			_, err := w.Write(piece)
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		equal(t, []string{m.Mask(text), out.String()}, []string{want, want})
	})
}
