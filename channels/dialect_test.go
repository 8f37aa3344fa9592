package channels

import (
	"flag"
	"html"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func tagged(limit int) *Dialect {
	return &Dialect{
		Limit: limit,
		Text:  html.EscapeString,
		Code:  func(s string) string { return "<c>" + html.EscapeString(s) + "</c>" },
		Block: func(s, language string) string { return "<p" + language + ">" + html.EscapeString(s) + "</p>" },
		Bold:  Wrap("<b>", "</b>"), Italic: Wrap("<i>", "</i>"), Strike: Wrap("<s>", "</s>"),
		Link: func(label, url string) string { return "<a " + url + ">" + label + "</a>" },
	}
}

func markups(parts []Part) []string {
	var out []string
	for _, p := range parts {
		out = append(out, p.Markup)
	}
	return out
}

func TestMarkdownIsRendered(t *testing.T) {
	for markdown, want := range map[string]string{
		"just words":                             "just words",
		"**a *b* c** ~~d~~ `e<`":                 "<b>a <i>b</i> c</b> <s>d</s> <c>e&lt;</c>",
		"**one\ntwo**":                           "<b>one</b>\n<b>two</b>",
		"# Title\ntext":                          "<b>Title</b>\n\ntext",
		"- a\n  - b\n- c":                        "• a\n   • b\n• c",
		"3. a\n4. b":                             "3. a\n4. b",
		"> a\n> b\n\nc":                          "> a\n> b\n\nc",
		"```go\nx := `*`\n```":                   "<pgo>x := `*`</p>",
		"```\"><b>\nx\n```":                      "<p>x</p>",
		"```\nnever closed":                      "<p>never closed</p>",
		"<b>raw</b> <!-- note -->":               "&lt;b&gt;raw&lt;/b&gt; &lt;!-- note --&gt;",
		"<script>\nalert(1)\n</script>":          "&lt;script&gt;\nalert(1)\n&lt;/script&gt;",
		"[1]: nowhere":                           "[1]: nowhere",
		`\&amp; &amp;lt; &#65; &copy=1`:          "&amp;amp; &amp;lt; A &amp;copy=1",
		"~/a and ~/b":                            "~/a and ~/b",
		"[doc](https://example.com/a_b_c)":       "<a https://example.com/a_b_c>doc</a>",
		"![](https://example.com/a.png)":         "<a https://example.com/a.png></a>",
		"(https://example.com/__init__.py).":     "(<a https://example.com/__init__.py></a>).",
		"**https://example.com/a**":              "<b><a https://example.com/a></a></b>",
		"[you](tg://user?id=1) [all](!channel)":  "you (tg://user?id=1) all (!channel)",
		"| a | # |\n|--|-:|\n| **x\\|yz** | - |": "<p>a     #\n----  -\nx|yz  -</p>",
		"bad \xff byte":                          "bad \ufffd byte",
	} {
		if got := markups(tagged(400).Format(markdown)); !slices.Equal(got, []string{want}) {
			t.Errorf("%q:\n got %q\nwant %q", markdown, got, want)
		}
	}
}

func TestNothingVisibleMakesNoMessage(t *testing.T) {
	for _, markdown := range []string{"", " \n\t", Code(""), Code(" \n")} {
		if parts := tagged(100).Format(markdown); len(parts) != 0 {
			t.Errorf("%q gave %q", markdown, parts)
		}
	}
}

func TestPlainFormKeepsAddresses(t *testing.T) {
	const markdown, want = "**see** [the *doc*](https://example.com/a)", "see the doc (https://example.com/a)"
	if got := tagged(400).Format(markdown)[0].Plain; got != want {
		t.Errorf("fallback is %q", got)
	}
	if got := PlainText(0).Format(markdown); !slices.Equal(got, []Part{{Markup: want}}) {
		t.Errorf("plain dialect gave %q", got)
	}
}

func TestPartsEndAtTheBestBoundary(t *testing.T) {
	for _, tt := range []struct {
		name, markdown string
		want           []string
	}{
		{"paragraph", "one two three\n\nab\ncd efgh", []string{"one two three\n\n", "ab\ncd efgh"}},
		{"line", "one two three\nab cd efgh", []string{"one two three\n", "ab cd efgh"}},
		{"word", "one two three fourteen", []string{"one two three ", "fourteen"}},
		{"joined emoji", "0123456789abcdef👩\u200d💻", []string{"0123456789abcdef", "👩\u200d💻"}},
		{"block reopens", Code("line one\nline two\nline 3"), []string{"<p>line one</p>", "<p>line two</p>", "<p>line 3</p>"}},
		{"bold reopens", "**first part second part**", []string{"<b>first part</b> ", "<b>second part</b>"}},
	} {
		if got := markups(tagged(20).Format(tt.markdown)); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

// awkward generates text that is dense with everything that Markdown reads.
func awkward() *rapid.Generator[string] {
	pieces := strings.Split("a,word,1,1.,),(, ,    ,\t,\n,\n\n,\r,*,**,_,__,~~,`,```,\\,[,],](,!,<,>,&,&amp;,&#10;,;,#,-,+,=,|,---,"+
		"https://example.com/,://,🙂,é,\u0301,\u200d,\u00a0,\x00", ",")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60), func(s []string) string { return strings.Join(s, "") })
}

func TestPartsFitAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkParts(t, awkward().Draw(t, "markdown"), rapid.IntRange(60, 120).Draw(t, "limit"))
	})
}

func TestQuotedTextIsShownAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkQuoted(t, awkward().Draw(t, "text")) })
}

func TestMarksPastTheBoundsStayText(t *testing.T) {
	for markdown, want := range map[string]string{
		strings.Repeat("*a* ", maxMarks/2) + "*b*":  strings.Repeat("a ", maxMarks/2) + "*b*",
		strings.Repeat("[", maxMarks) + "[a](b)":    strings.Repeat("[", maxMarks) + "[a](b)",
		strings.Repeat("\\``", maxMarks) + " ``a``": strings.Repeat("``", maxMarks) + " ``a``",
		strings.Repeat("`a` ", maxMarks) + "*b*":    strings.Repeat("a ", maxMarks) + "b",
		strings.Repeat(">", maxNesting+2) + "a":     ">>a",
	} {
		if got := visibleText(parse(markdown)); got != want {
			t.Errorf("%.20q… ends in %q", markdown, got[max(0, len(got)-20):])
		}
	}
}

func TestALabelOfManyLinesDoesNotRepeatItsAddress(t *testing.T) {
	label := strings.Repeat("a\n", 100) + "a"
	got := markups(tagged(400).Format("[" + label + "](https://example.com)"))
	if !slices.Equal(got, []string{label + " (https://example.com)"}) {
		t.Errorf("got %d parts: %.100q", len(got), got)
	}
}

func BenchmarkFormat(b *testing.B) {
	d := tagged(4096)
	for _, bb := range [][2]string{
		{"short", "The disk is 40% full."},
		{"styled", "**Done.** See `df -h`:\n\n- one\n- [two](https://example.com)"},
		{"output", Code(strings.Repeat("a <line> of output\n", 1<<16))},
		{"unmatched", strings.Repeat("*a_ [a](", 1<<14)},
		{"backticks", strings.Repeat("\\``", 1<<15)},
		{"nested", strings.Repeat("> - ", 1<<14)},
		{"emoji", strings.Repeat("🙂", 1<<18)},
	} {
		b.Run(bb[0], func(b *testing.B) {
			b.SetBytes(int64(len(bb[1])))
			for b.Loop() {
				d.Format(bb[1])
			}
		})
	}
}
