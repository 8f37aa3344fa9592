package console_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"gateway/channels"
	"gateway/channels/console"
)

func TestMarkdownYieldsOnlyOurOwnTags(t *testing.T) {
	const hostile = `<script>x</script><img src=x onerror='x'>&lt;"`
	for _, markdown := range []string{
		hostile, "`" + hostile + "`", "```html\"><b>\n" + hostile + "\n```", "**" + hostile + "**", "> " + hostile, "| a |\n|---|\n| " + hostile + " |",
		"[" + hostile + "](https://example.com/'onclick='x)", "[x](javascript:alert(1))", "[x](data:text/html,x)", "![x](https://example.com/leak.png)",
		`[x](<https://example.com/" onclick="x>)`, "<div>\n" + hostile + "\n</div>",
	} {
		parts := console.New(nil).Format(markdown)
		if len(parts) != 1 {
			t.Fatalf("%q gave %d parts", markdown, len(parts))
		}
		for tokens := html.NewTokenizer(strings.NewReader(parts[0].Markup)); tokens.Next() != html.ErrorToken; {
			tag := tokens.Token()
			foreign := slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool {
				return a.Key != "target" && a.Key != "rel" && (a.Key != "href" || !strings.HasPrefix(a.Val, "https://example.com/"))
			})
			if tag.Type != html.TextToken && (foreign || !slices.Contains([]string{"a", "code", "pre", "strong", "em", "s", "blockquote", "table", "tr", "th", "td"}, tag.Data)) {
				t.Errorf("%q gave the tag %s", markdown, tag)
			}
		}
	}
}

func TestTablesAreDrawnAsTables(t *testing.T) {
	for markdown, want := range map[string]string{
		"Sizes:\n| a | b |\n|---|--:|\n| **1** | `x\\|y` |\n| | [z](javascript:x) |\nDone.": "Sizes:\n<table><tr><th>a</th><th>b</th></tr>" +
			"<tr><td><strong>1</strong></td><td><code>x|y</code></td></tr><tr><td></td><td>z (javascript:x)</td></tr></table>\nDone.",
		"|a|\n|-|\n\n|b|\n|-|": "<table><tr><th>a</th></tr></table>\n\n<table><tr><th>b</th></tr></table>",
	} {
		if got := console.New(nil).Format(markdown); len(got) != 1 || got[0].Markup != want {
			t.Errorf("%q gave %q, want %q", markdown, got, want)
		}
	}
	rows := 0
	parts := console.New(nil).Format("|a|b|\n|-|-|\n" + strings.Repeat("|one two|three|\n", 5000))
	for _, part := range parts {
		rows += strings.Count(part.Markup, "<tr><td>one two</td><td>three</td></tr>")
	}
	if len(parts) < 2 || rows != 5000 {
		t.Errorf("a long table came in %d parts with %d whole rows, want several and 5000", len(parts), rows)
	}
}

type history []string

func (h *history) Append(_ context.Context, body string, _ *channels.File) (int64, error) {
	*h = append(*h, body)
	return int64(len(*h)), nil
}

func (h *history) Replace(_ context.Context, id int64, body string) error {
	if id < 1 || id > int64(len(*h)) {
		return console.ErrGone
	}
	(*h)[id-1] = body
	return nil
}

type failing struct{ channels.Receiver }

func (failing) Receive(context.Context, ...channels.Message) error { return errors.New("no room") }

func TestAMessageThatWasNotTakenSaysSo(t *testing.T) {
	var h history
	if err := console.New(&h).Post(t.Context(), failing{}, "hello"); err == nil || !slices.Equal(h, history{`{"typed":"hello","unsent":true}`}) {
		t.Errorf("got %v and the history %q, want an error and a message marked unsent", err, h)
	}
}

func TestEditsReplaceInPlaceAndAPrunedMessageIsFinal(t *testing.T) {
	var h history
	a, text := console.New(&h), func(s string) channels.Outgoing { return channels.Outgoing{Text: &channels.Part{Markup: s}} }
	at, err := a.Send(t.Context(), text("draft"))
	if err := errors.Join(err, a.Edit(t.Context(), at, text("whole"))); err != nil || !slices.Equal(h, history{`{"html":"whole"}`}) {
		t.Errorf("got %v and the history %q, want one edited message", err, h)
	}
	h = nil
	if refusal, ok := errors.AsType[*channels.Error](a.Edit(t.Context(), at, text("late"))); !ok || !refusal.Final {
		t.Errorf("an edit of a pruned message gave %v, want a final error", refusal)
	}
}
