package slack

import (
	"cmp"
	"strings"
	"sync"

	"github.com/slack-go/slack/slackutilsx"
	"github.com/yuin/goldmark/util"

	"gateway/channels"
	"gateway/channels/internal/fence"
)

// escape disarms mentions and links, all of which Slack writes in angle brackets.
func escape(text string) string { return slackutilsx.EscapeMessage(text) }

var unescaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
})

// Format implements [channels.Adapter].
func (*Adapter) Format(markdown string) []channels.Part {
	mrkdwn := channels.Dialect{
		// An edit is refused past 4,000 bytes, although Slack's reference says characters.
		Limit:   4000,
		Measure: func(markup, _ string) int { return len(markup) },
		Text:    prose,
		Code: func(text string) string {
			if strings.Contains(text, "`") { // a span cannot hold one
				return codeBlock(text, "")
			}
			return "`" + escape(text) + "`"
		},
		Block:  codeBlock,
		Bold:   channels.Wrap("*", "*"),
		Italic: channels.Wrap("_", "_"),
		Strike: channels.Wrap("~", "~"),
		Link: func(label, url string) string {
			if label == "" {
				return "<" + escape(url) + ">"
			}
			return "<" + escape(url) + "|" + label + ">"
		},
	}
	return mrkdwn.Format(markdown)
}

// prose keeps text from being read as mrkdwn, which has no escape for its
// marks. A soft hyphen before one does it unseen. It would be copied along
// with the text, so only a mark that could open a pair gets one.
func prose(text string) string {
	const marks = "*_~`"
	if !strings.ContainsAny(text, marks) {
		return escape(text)
	}
	var b strings.Builder
	for line := range strings.Lines(escape(text)) {
		padded := " " + line + " "
		var lastCloser [len(marks)]int
		for i := 1; i <= len(line); i++ {
			if mark := strings.IndexByte(marks, padded[i]); mark >= 0 && padded[i-1] != ' ' && !util.IsAlphaNumeric(padded[i+1]) {
				lastCloser[mark] = i
			}
		}
		for i := 1; i <= len(line); i++ {
			if mark := strings.IndexByte(marks, padded[i]); mark >= 0 && i < lastCloser[mark] && !util.IsAlphaNumeric(padded[i-1]) {
				b.WriteRune('\u00ad')
			}
			b.WriteByte(padded[i])
		}
	}
	return b.String()
}

func codeBlock(text, _ string) string {
	return "```\n" + fence.Disarm(escape(text)) + "\n```"
}

// typed is a message as its author wrote it.
type typed struct {
	text           string
	mentionsBot    bool
	mentionsOthers bool
}

// readText undoes Slack's escaping and wrapping, and takes out mentions of bot.
func readText(raw, bot string) typed {
	var t typed
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(raw, "<")
		inner, after, closed := strings.Cut(rest, ">")
		if !closed {
			break
		}
		b.WriteString(before)
		raw = after
		target, label, _ := strings.Cut(inner, "|")
		if bot != "" && target == "@"+bot {
			t.mentionsBot = true
			raw = strings.TrimPrefix(raw, " ")
			continue
		}
		t.mentionsOthers = t.mentionsOthers || strings.HasPrefix(target, "@") ||
			strings.HasPrefix(target, "!") && !strings.HasPrefix(target, "!date")
		b.WriteString(unwrap(target, label))
	}
	b.WriteString(raw)
	t.text = strings.TrimSpace(unescaper().Replace(b.String()))
	return t
}

// unwrap returns what was typed to give <target|label>.
func unwrap(target, label string) string {
	switch {
	case target == "":
		return label
	case target[0] == '@', target[0] == '#':
		return target[:1] + cmp.Or(label, target[1:])
	case target[0] == '!':
		return cmp.Or(label, "@"+strings.TrimPrefix(target[1:], "subteam^"))
	case label == "", strings.Contains(label, "…"): // a long pasted address gets a shortened label
		return target
	}
	scheme, address, _ := strings.Cut(target, ":")
	if label == target || label == strings.TrimPrefix(address, "//") || scheme == "tel" {
		return label // Slack made the link, from a host name, say
	}
	return label + " (" + target + ")"
}
