package llm

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// The strictest bounds among the providers.
const (
	maxCallID   = 40
	maxToolName = 64
)

// Stand-ins for what a provider requires and the history lacks.
const (
	noResult    = "The call was interrupted, and its outcome is unknown."
	emptyResult = "(no output)"
	unseenImage = "(an image that cannot be shown)"
)

// cleanHistory returns messages in a form that every provider takes, whichever
// model wrote them: no empty message, and each call well formed and followed
// at once by one result. What it makes of an exchange does not depend on later
// ones, so prompt caches still hit. It leaves messages unchanged.
func cleanHistory(messages []Message) []Message {
	clean := make([]Message, 0, len(messages))
	ids := callIDs{}
	for i, m := range messages {
		if blank(m.Text) {
			m.Text = ""
		}
		switch {
		case m.Role == Tool: // taken along with its call, if it has one
		case m.Role == Assistant && len(m.Calls) > 0:
			clean = appendExchange(clean, m, messages[i+1:], ids)
		case m.Text != "" || m.Role == User && len(m.Images) > 0:
			clean = append(clean, m)
		}
	}
	return clean
}

// appendExchange appends m and a result for each of its calls, found in later.
func appendExchange(clean []Message, m Message, later []Message, ids callIDs) []Message {
	if end := slices.IndexFunc(later, func(m Message) bool { return m.Role == Assistant }); end >= 0 {
		later = later[:end]
	}
	taken := make([]bool, len(later))
	m.Calls = slices.Clone(m.Calls)
	clean = append(clean, m)
	for i, c := range m.Calls {
		result := Message{Role: Tool, CallID: ids.claim(c.ID), Text: noResult}
		for j := range later {
			if !taken[j] && later[j].Role == Tool && later[j].CallID == c.ID {
				taken[j], result.Text = true, later[j].Text
				break
			}
		}
		if blank(result.Text) {
			result.Text = emptyResult
		}
		if !isObject(c.Arguments) {
			c.Arguments = "{}"
		}
		m.Calls[i] = Call{ID: result.CallID, Name: identifier(c.Name, maxToolName), Arguments: c.Arguments}
		clean = append(clean, result)
	}
	return clean
}

// callIDs are the ids in a request. Some servers number each reply's calls
// from zero, and Anthropic refuses an id that it has seen.
type callIDs map[string]bool

func (ids callIDs) claim(id string) string {
	id = identifier(id, maxCallID)
	for n := len(ids); ids[id]; n++ {
		id = "call_" + strconv.Itoa(n)
	}
	ids[id] = true
	return id
}

// identifier makes s match [A-Za-z0-9_-]{1,limit}.
func identifier(s string, limit int) string {
	if s == "" {
		return "unnamed"
	}
	s = strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, s)
	return s[:min(len(s), limit)]
}

func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s))
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
