package slack

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gateway/channels"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestTextArrivesAsTyped(t *testing.T) {
	for raw, want := range map[string]typed{
		"!run curl <http://x|x> &amp;&amp; ls":        {text: "!run curl x && ls"},
		"<https://example.com/?a=1&amp;b=2>":          {text: "https://example.com/?a=1&b=2"},
		"<https://example.com/a/b|example.com/a/…>":   {text: "https://example.com/a/b"},
		"<https://example.com|the docs>":              {text: "the docs (https://example.com)"},
		"ssh <mailto:me@example.com|me@example.com>":  {text: "ssh me@example.com"},
		"echo &amp;lt; &lt;@UBOT&gt;":                 {text: "echo &lt; <@UBOT>"},
		"a < b":                                       {text: "a < b"},
		"<>in <#C1|ops>":                              {text: "in #ops"},
		"<@UBOT>\u00a0!run  ls":                       {text: "!run  ls", mentionsBot: true},
		"ask <@UBOT|bot> and <@UBOT2>":                {text: "ask and @UBOT2", mentionsBot: true, mentionsOthers: true},
		"<!here> <!subteam^S1|@oncall> <!subteam^S2>": {text: "@here @oncall @S2", mentionsOthers: true},
	} {
		if got := readText(raw, "UBOT"); got != want {
			t.Errorf("%q: got %+v, want %+v", raw, got, want)
		}
	}
}

func TestEscapingIsUndoneExactly(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"<", ">", "&", "amp;", "lt;", "@UBOT", "!", "|", " ", "é", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.TrimSpace(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		if got := readText(escape(text), "UBOT"); got != (typed{text: text}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestProseThatFormsNoPairIsUntouched(t *testing.T) {
	for _, text := range []string{"rm *.a *.b", "snake_case_name", "~/a ~/b", "2 * 3 * 4", "*a\nb*"} {
		if got := new(Adapter).Format(channels.Escape(text))[0].Markup; got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAStyleDoesNotBreakUpCodeThatHoldsABacktick(t *testing.T) {
	if got, want := new(Adapter).Format("**run ``a`b``**")[0].Markup, "*run ```a`b```*"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzReadText(f *testing.F) {
	f.Add("<@UBOT> !run curl <http://x|x> &amp;&amp; <!here> <#C1|ops> <|> <")
	f.Fuzz(func(t *testing.T, text string) {
		if got := readText(text, "UBOT"); got.mentionsBot && !strings.Contains(text, "<@UBOT") || len(got.text) > len(text) {
			t.Errorf("as Slack's markup it gives %+v", got)
		}
		if got := readText(escape(text), "UBOT"); got != (typed{text: strings.TrimSpace(text)}) {
			t.Errorf("escaped, it gives %+v", got)
		}
	})
}

func TestEachPartFitsAnEditInBytes(t *testing.T) {
	text, joined := strings.Repeat("状態", 1500), ""
	for _, part := range new(Adapter).Format(text) {
		if joined += part.Markup; len(part.Markup) > 4000 {
			t.Errorf("a part has %d bytes", len(part.Markup))
		}
	}
	if joined != text {
		t.Error("the parts do not join to the text")
	}
}
