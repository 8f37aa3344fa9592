package discordsim

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"gateway/test/sim"
)

// inner is text in which any mark is escaped.
const inner = `((?:\\.|[^\\\n])+?)`

var markup = regexp.MustCompile(`(?s)\\([^0-9A-Za-z\s])` +
	"|```(?:[\\w+#-]*\n)?(.+?)\n?```|`` ?(.+?) ?``|`([^`]+)`" +
	`|<((?:https?|mailto):[^\s>]+)>` +
	`|\[` + inner + `\]\(<[^\s>]+>\)|\*\*\*` + inner + `\*\*\*|\*\*` + inner + `\*\*|\*` + inner + `\*|~~` + inner + `~~|__` + inner + `__`)

// Read returns the post that Markdown makes, or why it is refused. Whether it
// pings is not for its text to say.
func Read(markdown string) (sim.Post, error) {
	post, fits := (&body{Content: markdown}).show(sim.Post{})
	if !fits {
		return post, errors.New(invalidForm.Message)
	}
	return sim.Post{Text: post.Text}, nil
}

// visible returns what a reader sees of Discord's Markdown.
func visible(markdown string) string {
	var b strings.Builder
	done := 0
	for _, at := range markup.FindAllStringSubmatchIndex(markdown, -1) {
		group := func(n int) string { return markdown[max(at[2*n], 0):max(at[2*n+1], 0)] }
		b.WriteString(markdown[done:at[0]])
		if styled := cmp.Or(group(6), group(7), group(8), group(9), group(10), group(11)); styled != "" {
			b.WriteString(visible(styled))
		} else {
			b.WriteString(strings.ReplaceAll(cmp.Or(group(1), group(2), group(3), group(4), group(5)), "`\u200b`", "``"))
		}
		done = at[1]
	}
	return b.String() + markdown[done:]
}
