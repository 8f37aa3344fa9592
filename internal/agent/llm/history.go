package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// maxName is the strictest bound among the providers on the name of a tool or a property.
const maxName = 64

// Stand-ins for what a provider requires and the history lacks.
const (
	noResult    = "The call was interrupted, and its outcome is unknown."
	emptyResult = "(no output)"
	unseenImage = "(an image that cannot be shown)"
	noAnswer    = "(This turn ended without an answer from me.)"
	noQuestion  = "(no message)"
)

// normalise returns a copy of messages in the one form that the strictest server takes, whoever wrote them:
//
//   - It starts with the user, and does not end with the assistant. The assistant writes every second message,
//     where the results of its calls count as one.
//   - No message is empty. Each call is well formed, and is followed at once by one result.
//   - Call ids are unique. Those of messages that are not the model's own are 9 letters and digits, for Mistral.
//   - Only the model's own messages have their reasoning.
//
// Gaps are filled, and messages never merged, so each request starts as the last one did and prompt caches hit.
func normalise(messages []Message, own func(madeBy string) bool) []Message {
	clean := make([]Message, 0, len(messages))
	ids := callIDs{}
	for i, m := range messages {
		if blank(m.Text) {
			m.Text = ""
		}
		if !own(m.Reasoning.Model) {
			m.Reasoning = Reasoning{}
		}
		switch {
		case m.Role == Tool: // taken along with its call, if it has one
		case m.Role == Assistant && len(m.Calls) > 0:
			clean = appendExchange(alternateTo(Assistant, clean), m, messages[i+1:], ids)
		case m.Text != "" || m.Role == User && len(m.Images) > 0:
			clean = append(alternateTo(m.Role, clean), m)
		}
	}
	return alternateTo(Assistant, clean)
}

// alternateTo appends a stand-in message from the other side, if role would otherwise speak out of turn.
func alternateTo(role Role, clean []Message) []Message {
	usersTurn := len(clean) == 0 || clean[len(clean)-1].Role == Assistant
	switch {
	case role == Assistant && usersTurn:
		return append(clean, Message{Role: User, Text: noQuestion})
	case role == User && !usersTurn:
		return append(clean, Message{Role: Assistant, Text: noAnswer})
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
		result := Message{Role: Tool, CallID: ids.claim(c.ID, m.Reasoning.Model != ""), Text: noResult}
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
		m.Calls[i] = Call{ID: result.CallID, Name: identifier(c.Name, maxName), Arguments: c.Arguments}
		clean = append(clean, result)
	}
	return clean
}

// callIDs are the ids in a request. Some servers number each reply's calls
// from zero, and Anthropic refuses an id that it has seen.
type callIDs map[string]bool

// claim keeps an id that the model itself gave, since its reasoning may refer to it.
func (ids callIDs) claim(id string, own bool) string {
	for n := len(ids) + 1; !own || id == "" || ids[id]; n++ {
		id, own = fmt.Sprintf("call%05d", n), true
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
