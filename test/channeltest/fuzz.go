package channeltest

import (
	"strings"
	"testing"

	"gateway/channels"
	"gateway/test/sim"
)

// FuzzFormat checks an adapter's Format against read, its stand-in's reader of
// markup: any Markdown is accepted and pings nobody, and quoted text is shown as it is.
func FuzzFormat(f *testing.F, a channels.Adapter, read func(markup string) (sim.Post, error)) {
	const long byte = 100 // one value of many, since text that needs splitting is slow to check
	for _, seed := range []string{
		hostile,
		"# a `b` [c\nd](https://example.com/@e_f)\n> - ~~g~~ ``h`i``\n```sh\n` `` ```\n```",
		"*see https://example.com now* _a https://example.com/b c_",
	} {
		f.Add(seed, byte(0))
		f.Add(seed, long)
	}
	f.Fuzz(func(t *testing.T, text string, size byte) {
		show := func(markdown string) string {
			var all strings.Builder
			for _, part := range a.Format(markdown) {
				post, err := read(part.Markup)
				if err != nil || post.Pings {
					t.Fatalf("%.300q is refused (%v), or pings", part.Markup, err)
				}
				all.WriteString(post.Text)
			}
			return all.String()
		}
		if size == long {
			text = strings.Repeat(text, 1+5000/(len(text)+1))
		}
		show(text)
		text = channels.Visible(text) // platforms alter the rest
		for _, markdown := range []string{channels.Escape(text), channels.Span(text), channels.Code(text)} {
			if got := show(markdown); withoutSpace(got) != withoutSpace(text) {
				t.Fatalf("%.300q shows %.300q, sent as %.300q", markdown, got, a.Format(markdown))
			}
		}
	})
}
