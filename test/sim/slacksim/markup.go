package slacksim

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"gateway/channels"
	"gateway/test/sim"
)

var (
	escape   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	unescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "`\u200b`", "``").Replace

	address     = regexp.MustCompile(`https?://[^\s<>|]+`)
	markup      = regexp.MustCompile("(?s)```\n?(.+?)\n?```|`([^`\n]+)`|<([^<>|]*)\\|?([^<>]*)>|\\B\\*([^*\n]*[^*\n ])\\*\\B|\\b_([^\n]*?[^\n ])_\\b|\\B~([^~\n]*[^~\n ])~\\B|\u00ad(.)")
	mention     = regexp.MustCompile(`<[@!]`)
	bareMention = regexp.MustCompile(`\B@\w`)
)

// typed returns text as Slack passes on what a person typed.
func typed(text string) string { return address.ReplaceAllString(escape(text), "<$0>") }

// Read returns the post that mrkdwn makes, or why it is refused.
func Read(mrkdwn string) (sim.Post, error) { return show(url.Values{"text": {mrkdwn}}, sim.Post{}) }

// visible returns what a reader sees of mrkdwn.
func visible(mrkdwn string) string { return unescape(stripMarks(mrkdwn)) }

func stripMarks(mrkdwn string) string {
	var b strings.Builder
	done := 0
	for _, at := range markup.FindAllStringSubmatchIndex(mrkdwn, -1) {
		group := func(n int) string { return mrkdwn[max(at[2*n], 0):max(at[2*n+1], 0)] }
		b.WriteString(mrkdwn[done:at[0]])
		if styled := cmp.Or(group(4), group(5), group(6), group(7)); styled != "" {
			b.WriteString(stripMarks(styled))
		} else {
			b.WriteString(cmp.Or(group(1), group(2), group(3), group(8)))
		}
		done = at[1]
	}
	return b.String() + mrkdwn[done:]
}

func pings(text string, form url.Values) bool {
	parses := form.Get("parse") == "full" || form.Get("link_names") == "true" || form.Get("link_names") == "1"
	return mention.MatchString(text) || parses && bareMention.MatchString(text)
}

// block is any block, or any element of one.
type block struct {
	Type     string  `json:"type"`
	Text     any     `json:"text"` // a string in rich text, else a text object
	Value    string  `json:"value"`
	ActionID string  `json:"action_id"`
	Elements []block `json:"elements"`
	Style    any     `json:"style"` // a word on a button
	URL      string  `json:"url"`
	User     string  `json:"user_id"`
	Group    string  `json:"usergroup_id"`
}

// showBlocks knows rich text, plain context and buttons, and refuses the rest.
func showBlocks(blocks []block, post sim.Post) (sim.Post, error) {
	const invalid = refusal("invalid_blocks")
	if len(blocks) > 50 {
		return post, invalid
	}
	var lines []string
	for _, b := range blocks {
		if len(b.Elements) == 0 {
			return post, invalid
		}
		actions := map[string]bool{}
		for _, e := range b.Elements {
			if line, ok := richText(e, &post); ok && b.Type == "rich_text" {
				lines = append(lines, line)
			} else if text, _ := e.Text.(string); b.Type == "context" && e.Type == "plain_text" && text != "" && channels.Units(text) <= 3000 {
				lines = append(lines, text)
			} else if button, ok := asButton(e); ok && b.Type == "actions" && !actions[e.ActionID] {
				post.Buttons, actions[e.ActionID] = append(post.Buttons, button), true
			} else {
				return post, invalid
			}
		}
	}
	post.Text = strings.Join(lines, "\n")
	return post, nil
}

// richText holds each element to a section's 3,000 characters.
func richText(section block, post *sim.Post) (string, bool) {
	var line strings.Builder
	for _, e := range section.Elements {
		text, _ := e.Text.(string)
		switch {
		case e.Type == "user" && exists(e.User, "U"):
			text, post.Pings, post.Notified = "@"+e.User, true, append(post.Notified, e.User)
		case e.Type == "usergroup" && strings.HasPrefix(e.Group, "S"):
			text, post.Pings, post.Notified = "@"+e.Group, true, append(post.Notified, "group:"+e.Group)
		case e.Type == "link" && address.MatchString(e.URL):
			post.Link = e.URL
		case e.Type != "text" || text == "" || channels.Units(text) > 3000:
			return "", false
		}
		line.WriteString(text)
	}
	return line.String(), line.Len() > 0 && strings.HasPrefix(section.Type, "rich_text_")
}

func asButton(e block) (sim.Button, bool) {
	object, _ := e.Text.(map[string]any)
	label, _ := object["text"].(string)
	return sim.Button{Label: label, Payload: e.Value, Red: e.Style == "danger"},
		e.Type == "button" && object["type"] == "plain_text" && label != "" &&
			channels.Units(label) <= 75 && channels.Units(e.ActionID) <= 255 && channels.Units(e.Value) <= 2000
}
