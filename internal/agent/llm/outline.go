package llm

import (
	"encoding/json"
	"slices"
)

// outline is the reasoning state of the APIs whose reply is a list of parts, and that want their thoughts back in
// place. It has no copy of the text or the calls: those go back as they were stored, masked and redacted.
type outline []part

// part is a thought, or else the place of the text or of the next call.
type part struct {
	Thought json.RawMessage `json:"thought,omitempty"`
	IsCall  bool            `json:"call,omitempty"`
	ID      string          `json:"id,omitempty"`
	Phase   string          `json:"phase,omitempty"`

	call Call
	text string
}

func (p part) isThought() bool { return p.Thought != nil }
func (p part) isText() bool    { return !p.isThought() && !p.IsCall }
func (p part) isEmpty() bool   { return p.isText() && p.text == "" }

// partsOf returns an assistant's message in the order in which it was written. All its text is in the last of the
// parts that had some, and the others are empty.
func partsOf(m Message) outline {
	var parts outline
	if m.Reasoning.State != nil && json.Unmarshal(m.Reasoning.State, &parts) != nil {
		parts = nil
	}
	calls, lastText := m.Calls, -1
	for i := range parts {
		switch p := &parts[i]; {
		case p.IsCall && len(calls) > 0:
			p.call, calls = calls[0], calls[1:]
		case p.IsCall:
			*p = part{}
		case p.isText():
			lastText = i
		}
	}
	if lastText >= 0 {
		parts[lastText].text = m.Text
	} else if m.Text != "" {
		parts = append(parts, part{text: m.Text})
	}
	for _, c := range calls {
		parts = append(parts, part{IsCall: true, call: c})
	}
	return parts
}

func (o outline) hasThoughts() bool { return slices.ContainsFunc(o, part.isThought) }

// encode is for values of this package's own types, which always encode.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
