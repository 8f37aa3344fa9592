package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// answer is a reply's text as it grows. A server that does not know its model's format leaves thoughts and calls in
// there. They count only at the start, so that an answer which speaks of such tags stays as it is.
type answer struct {
	raw     strings.Builder
	start   int    // of what is for people
	read    int    // how far raw has been searched
	closing string // the tag that ends the thought which is being read
	settled bool   // raw[start:] is plain text
	// unopened is set by whole if the text began with a thought that had only its closing tag.
	unopened bool
}

type tagPair struct{ opening, closing string }

// shown returns as much of the text as is known to be for people.
func (a *answer) shown() string {
	raw := a.raw.String()
	for !a.settled {
		if a.closing != "" {
			end := strings.Index(raw[a.read:], a.closing)
			if end < 0 {
				a.read = max(a.read, len(raw)-len(a.closing)) // the tag may be split over pieces
				return ""
			}
			a.read += end + len(a.closing)
			a.start, a.closing = a.read, ""
		}
		rest := strings.TrimLeftFunc(raw[a.read:], unicode.IsSpace)
		if a.read = len(raw) - len(rest); a.start > 0 {
			a.start = a.read
		}
		mayOpen := func(tag string) bool { return strings.HasPrefix(tag, rest) }
		switch i := slices.IndexFunc(thoughtTags, func(t tagPair) bool { return strings.HasPrefix(rest, t.opening) }); {
		case i >= 0:
			a.closing = thoughtTags[i].closing
		case opensCall(rest), slices.ContainsFunc(callMarks, mayOpen),
			slices.ContainsFunc(thoughtTags, func(t tagPair) bool { return mayOpen(t.opening) }):
			return ""
		default:
			a.settled = true
		}
	}
	return raw[a.start:]
}

// whole returns the finished text, less its thoughts.
func (a *answer) whole() string {
	if a.shown(); a.closing != "" {
		return ""
	}
	text := a.raw.String()[a.start:]
	// Some chat templates write the opening tag into the prompt, so that the reply has only the closing one.
	thought, rest, closed := strings.Cut(text, "\n</think>\n")
	if closed && a.start == 0 && !strings.Contains(thought, "<think>") && strings.Count(thought, "```")%2 == 0 {
		a.unopened = true
		return strings.TrimLeftFunc(rest, unicode.IsSpace)
	}
	return text
}

func opensCall(text string) bool {
	return slices.ContainsFunc(callMarks, func(mark string) bool { return strings.HasPrefix(text, mark) })
}

// wasShown reports whether a person or a tool has shown the model <name> or </name>, plainly or escaped.
// The model may then be repeating that text, and not using the tag as its own.
func wasShown(messages []Message, name string) bool {
	return slices.ContainsFunc(messages, func(m Message) bool {
		return m.Role != Assistant && slices.ContainsFunc([]string{">", `\u003e`, "&gt;"}, func(end string) bool {
			return strings.Contains(m.Text, name+end)
		})
	})
}

// writtenCall is a call that a model wrote as text.
type writtenCall struct {
	Name                  string
	Arguments, Parameters arguments
}

func (c writtenCall) arguments() string { return string(cmp.Or(c.Arguments, c.Parameters)) }

// looksLikeCall reports whether text was meant for a tool, and not for people.
func looksLikeCall(text string, tools []ToolSpec) bool {
	text = strings.TrimSpace(text)
	if opensCall(text) {
		return len(tools) > 0
	}
	var bare writtenCall
	return strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &bare) == nil && bare.arguments() != "" &&
		slices.ContainsFunc(tools, func(t ToolSpec) bool { return t.Name == bare.Name })
}

// taggedCalls reads a text that is nothing but <tool_call>{…}</tool_call>, once or more. Of any other it returns nil.
func taggedCalls(text string) (calls []writtenCall) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		inside, opened := strings.CutPrefix(text, callTag)
		var call writtenCall
		decoder := json.NewDecoder(strings.NewReader(inside))
		if !opened || decoder.Decode(&call) != nil || call.Name == "" {
			return nil
		}
		var closed bool
		if text, closed = strings.CutPrefix(strings.TrimSpace(inside[decoder.InputOffset():]), "</tool_call>"); !closed {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}
