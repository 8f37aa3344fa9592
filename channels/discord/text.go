package discord

import (
	"strings"

	"github.com/yuin/goldmark/util"

	"gateway/channels"
	"gateway/channels/internal/backticks"
)

const maxContent = 2000

// Format implements [channels.Adapter].
func (*Adapter) Format(markdown string) []channels.Part {
	dialect := channels.Dialect{
		Limit:  maxContent,
		Text:   escape,
		Code:   codeSpan,
		Block:  codeBlock,
		Bold:   channels.Wrap("**", "**"),
		Italic: channels.Wrap("*", "*"),
		Strike: channels.Wrap("~~", "~~"),
		Link: func(label, url string) string {
			if label == "" {
				return "<" + url + ">"
			}
			return "[" + label + "](<" + url + ">)"
		},
	}
	return dialect.Format(markdown)
}

func codeBlock(text, language string) string {
	return "```" + language + "\n" + backticks.Disarm(text) + "\n```"
}

func codeSpan(text string) string {
	switch {
	case strings.Contains(text, "``"): // no span can hold that
		return literal(text)
	case strings.Contains(text, "`"):
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}

// escape keeps prose from being read as markup. Numbered lists and emoji codes stay live.
func escape(text string) string { return backslash(text, false) }

// literal is escape for text that must look exactly as it is. It at most doubles the length.
func literal(text string) string { return backslash(text, true) }

func backslash(text string, exact bool) string {
	var b strings.Builder
	b.Grow(len(text))
	lineStart := true
	for i := range len(text) {
		c := text[i]
		inside := i > 0 && i+1 < len(text)
		switch {
		case c == '_' && inside && util.IsAlphaNumeric(text[i-1]) && util.IsAlphaNumeric(text[i+1]):
		case strings.IndexByte("\\*_~`|<[", c) >= 0,
			lineStart && strings.IndexByte("#>-", c) >= 0,
			exact && inside && c == ':' && text[i+1] != ' ', // a link or an emoji
			exact && i == 0 && c == ':',
			exact && inside && c == '.' && text[i+1] == ' ' && util.IsNumeric(text[i-1]):
			b.WriteByte('\\')
		}
		b.WriteByte(c)
		lineStart = c == '\n' || lineStart && c == ' '
	}
	return b.String()
}
