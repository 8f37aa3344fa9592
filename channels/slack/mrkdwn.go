package slack

import (
	"strings"

	"github.com/slack-go/slack/slackutilsx"
	"github.com/yuin/goldmark/util"

	"gateway/channels"
	"gateway/channels/internal/backticks"
)

const (
	marks = "*_~`"
	// literal stands before a mark that is only text, until its whole line is known. No UTF-8 holds it.
	literal = 0xff
)

// Format implements [channels.Adapter].
func (*Adapter) Format(markdown string) []channels.Part {
	mrkdwn := channels.Dialect{
		// An edit is refused past 4,000 bytes, although Slack's reference says characters.
		Limit:   4000,
		Measure: func(markup, _ string) int { return len(markup) },
		Text:    prose,
		Code:    codeSpan,
		Block:   func(text, _ string) string { return "```\n" + backticks.Disarm(escape(text)) + "\n```" },
		Bold:    channels.Wrap("*", "*"),
		Italic:  channels.Wrap("_", "_"),
		Strike:  channels.Wrap("~", "~"),
		Link: func(label, url string) string {
			if label == "" {
				return "<" + escape(url) + ">"
			}
			return "<" + escape(url) + "|" + label + ">"
		},
		Finish: shieldLiterals,
	}
	return mrkdwn.Format(markdown)
}

// escape disarms mentions and links, all of which Slack writes in angle brackets.
func escape(text string) string { return slackutilsx.EscapeMessage(text) }

// codeSpan falls back on a block, as a span cannot hold a backtick. That stays
// on one line, since a style around it is closed at each line's end.
func codeSpan(text string) string {
	if !strings.Contains(text, "`") {
		return "`" + escape(text) + "`"
	}
	if text[0] == '`' || text[len(text)-1] == '`' {
		text = " " + text + " "
	}
	return "```" + backticks.Disarm(escape(text)) + "```"
}

func prose(text string) string {
	text = escape(text)
	for mark := range strings.SplitSeq(marks, "") {
		text = strings.ReplaceAll(text, mark, string([]byte{literal})+mark)
	}
	return text
}

// shieldLiterals keeps text from being read as mrkdwn, which has no escape for
// its marks. A soft hyphen before one does it unseen. It would be copied along
// with the text, so only a mark that could open a pair gets one.
func shieldLiterals(markup string) string {
	if strings.IndexByte(markup, literal) < 0 {
		return markup
	}
	var b strings.Builder
	for line := range strings.Lines(markup) {
		padded := " " + line + " "
		lastCloser := lastClosers(padded)
		for i := 1; i <= len(line); i++ {
			if padded[i] != literal {
				b.WriteByte(padded[i])
				continue
			}
			before, mark := padded[i-1], padded[i+1]
			opens := i+1 < lastCloser[strings.IndexByte(marks, mark)] && (mark == '`' || !util.IsAlphaNumeric(before))
			if opens || mark == '`' && before == '`' { // three would open a block, which needs no closer on this line
				b.WriteRune('\u00ad')
			}
		}
	}
	return b.String()
}

// lastClosers returns, for each of marks, the last place in a padded line where it could end a pair.
func lastClosers(padded string) (last [len(marks)]int) {
	for i := 1; i < len(padded)-1; i++ {
		mark := strings.IndexByte(marks, padded[i])
		if mark < 0 {
			continue
		}
		before := padded[i-1]
		if before == literal {
			before = padded[i-2]
		}
		if padded[i] == '`' || before != ' ' && !util.IsAlphaNumeric(padded[i+1]) {
			last[mark] = i
		}
	}
	return last
}
