package slack

import (
	"cmp"
	"strings"
)

var unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// typed is a message as its author wrote it.
type typed struct {
	text           string
	mentionsBot    bool
	mentionsOthers bool
}

// readText undoes Slack's escaping and wrapping, and takes out mentions of bot.
func readText(raw, bot string) typed { return rewrite(raw, bot, unwrap) }

// rewrite is readText, with the caller's way to write each <target|label>.
func rewrite(raw, bot string, unwrap func(target, label string) string) typed {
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
	t.text = strings.TrimSpace(unescaper.Replace(b.String()))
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
