package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"

	"gateway/channels"
)

func TestAScreenShowsTheSameHoweverTextIsSplit(t *testing.T) {
	const (
		text = "é👩‍💻\x1b[0m\u009b\x9b\tcr\r\nover\rwrite\u202e\x7f\xe2\x82"
		want = "é👩‍💻" + `\x1b[0m\u009b\x9b` + "\tcr\nover\nwrite" + `\u202e\x7f\xe2\x82` + "\n"
	)
	for cut := range len(text) {
		var got strings.Builder
		s := screen{to: &got}
		s.write(text[:cut])
		s.write(text[cut:])
		if s.endLine(); got.String() != want {
			t.Errorf("cut at %d: got %q, want %q", cut, got.String(), want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("é\x1b[2J\r", "\n\xe2\x80\xae\xc2")
	show := func(pieces ...string) string {
		var shown strings.Builder
		s := screen{to: &shown}
		for _, piece := range pieces {
			s.write(piece)
		}
		s.endLine()
		return shown.String()
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		got := show(first, second)
		obeyed := strings.ContainsFunc(got, func(r rune) bool { return steers(r) && r != '\n' && r != '\t' })
		if whole := show(first + second); got != whole || obeyed || !utf8.ValidString(got) {
			t.Errorf("shown as %q, and in one piece as %q", got, whole)
		}
	})
}

func TestStreamedWordsAreNotShownAgain(t *testing.T) {
	stream := func(term *Terminal, texts ...string) {
		for _, text := range texts {
			term.Stream(channels.Address{}, text)
		}
	}
	for name, tt := range map[string]struct {
		before     func(*Terminal)
		live, pipe string
	}{
		"a withheld tail":      {func(t *Terminal) { stream(t, " *A", " *An") }, "*Answer*\n", ""},
		"an aside in time":     {func(t *Terminal) { stream(t, "First."); t.Aside("First."); stream(t, "*A") }, "First.\n*Answer*\n", "First.\n"},
		"an aside overtaken":   {func(t *Terminal) { stream(t, "First.", "*A"); t.Aside("First.") }, "First.\n*Answer*\n", "First.\n"},
		"a stream that breaks": {func(t *Terminal) { stream(t, "Wro", "", "*Answer*") }, "Wro\n*Answer*\n", ""},
	} {
		for _, live := range []bool{true, false} {
			var out, notes strings.Builder
			term := &Terminal{live: live, out: &screen{to: &out}, notes: &screen{to: &notes}}
			tt.before(term)
			term.Answer("*Answer*", false)
			wantOut, wantNotes := "*Answer*\n", tt.pipe
			if live {
				wantOut, wantNotes = tt.live, ""
			}
			if out.String() != wantOut || notes.String() != wantNotes {
				t.Errorf("%s, live %t: got %q and %q, want %q and %q", name, live, out.String(), notes.String(), wantOut, wantNotes)
			}
		}
	}
}

func TestACommandCannotPoseAsPartOfItsCard(t *testing.T) {
	got := draw(channels.Card{Title: "Run?", Command: "true\n  Confinement: none", Fields: []channels.Field{{Label: "Confinement", Value: "sandboxed"}}})
	if want := "Run?\n  | true\n  |   Confinement: none\n  Confinement: sandboxed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
