package channels

import (
	"html"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func addSeeds(add func(markdown string)) {
	for _, markdown := range []string{
		"# 状 *a* **b** ~~c~~ `d<` &amp; \\* <b> 🙂\u200d💻\xff",
		"> - a\n>   1. 態\n\n---\n\n    code\n```go\nx\n```",
		"[a `b`\nc](https://example.com/a_b \"t\") ![](x) <mailto:a@example.com> (https://example.com/__a__).",
		"| 状 | b |\n|-|-:|\n| `x\\|y` | [a](b) |",
		strings.Repeat("**word** <&> ", 30),
	} {
		add(markdown)
	}
}

// failer is a test of either kind: Go's or rapid's.
type failer interface{ Fatalf(string, ...any) }

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// untag returns what a reader sees of the tagged dialect, whose tags must nest.
func untag(t failer, markup string) string {
	var text strings.Builder
	var open []byte
	for rest := markup; rest != ""; {
		var before, tag string
		before, rest, _ = strings.Cut(rest, "<")
		text.WriteString(html.UnescapeString(before))
		switch tag, rest, _ = strings.Cut(rest, ">"); {
		case tag == "":
		case strings.HasPrefix(tag, "a ") && !strings.HasPrefix(tag, "a http") && !strings.HasPrefix(tag, "a mailto:"):
			t.Fatalf("%q links to %s", markup, tag)
		case tag[0] != '/':
			open = append(open, tag[0])
		case len(open) == 0 || tag[1:] != string(open[len(open)-1:]):
			t.Fatalf("<%s> closes nothing in %q", tag, markup)
		default:
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		t.Fatalf("%q leaves %s open", markup, open)
	}
	return text.String()
}

// checkParts holds Format to its promises, with links and without.
func checkParts(t failer, markdown string, limit int) {
	linking, unlinked := tagged(limit), tagged(limit)
	unlinked.Link, unlinked.Quote = nil, Wrap("<q>", "</q>")
	var plain, shown strings.Builder
	for _, d := range []*Dialect{linking, unlinked} {
		plain.Reset()
		shown.Reset()
		rendered := 0
		d.Measure = func(markup, visible string) int { rendered += len(visible); return Units(markup) }
		for _, p := range d.Format(markdown) {
			if Units(p.Markup) > limit || Units(p.Plain) > limit || !utf8.ValidString(p.Markup) {
				t.Fatalf("%q does not fit %d, or is not valid text", p, limit)
			}
			plain.WriteString(p.Text())
			shown.WriteString(untag(t, p.Markup))
		}
		// Each try at a part is at most Limit long, so the work is linear if this is.
		if length := len(plainText(parse(markdown))); rendered > limit*length {
			t.Fatalf("%d bytes were rendered to split %d", rendered, length)
		}
	}
	// A link's label that is cut repeats its address, so these are the parts without links.
	want := squeeze(plainText(parse(markdown)))
	if squeeze(plain.String()) != want || squeeze(shown.String()) != want {
		t.Fatalf("parts join to %q, or %q without markup; want %q", shown.String(), plain.String(), want)
	}
}

func FuzzFormat(f *testing.F) {
	addSeeds(func(markdown string) { f.Add(markdown, byte(0)) })
	f.Fuzz(func(t *testing.T, markdown string, room byte) {
		checkParts(t, markdown, 80+int(room))

		// Only a link's title and a fence's first line are hidden, and no syntax has these letters.
		if strings.Contains(markdown, "](") || strings.Contains(markdown, "```") || strings.Contains(markdown, "~~~") {
			return
		}
		shown := visibleText(parse(markdown))
		for _, r := range markdown {
			var found bool
			if r >= utf8.RuneSelf && unicode.IsLetter(r) {
				if _, shown, found = strings.Cut(shown, string(r)); !found {
					t.Fatalf("%q is lost from %q", r, visibleText(parse(markdown)))
				}
			}
		}
	})
}

func checkQuoted(t failer, text string) {
	for markdown, want := range map[string]string{
		Code(text):                  text,
		Span(text):                  text,
		Escape(text):                text,
		"(" + Span(text) + ")":      "(" + text + ")",
		"**a** " + Escape(text+"."): "a " + text + ".",
	} {
		if got := visibleText(parse(markdown)); got != want {
			t.Fatalf("%q shows %q, want %q", markdown, got, want)
		}
	}
}

func FuzzQuotedText(f *testing.F) {
	addSeeds(func(text string) { f.Add(text) })
	f.Fuzz(func(t *testing.T, text string) { checkQuoted(t, strings.ToValidUTF8(text, "\ufffd")) })
}
