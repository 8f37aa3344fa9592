package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// reasoningFields are what providers have added to a message. Each goes back in the field that it came in.
type reasoningFields struct {
	ReasoningContent string          `json:"reasoning_content,omitempty"` // DeepSeek, Kimi, Z.ai
	Reasoning        string          `json:"reasoning,omitempty"`         // Groq, Ollama, vLLM
	Details          []detailFields  `json:"reasoning_details,omitempty"` // OpenRouter
	Extra            json.RawMessage `json:"extra_content,omitempty"`     // Gemini
}

// chatState is the reasoning state of a chat completion.
type chatState struct {
	reasoningFields
	Thinking   string                  `json:"thinking,omitempty"` // Mistral's, a part of the content
	CallExtras map[int]json.RawMessage `json:"calls,omitempty"`    // Gemini's signatures, by the call's position
}

// googleExtra is the part of Gemini's extra_content that is a signature.
type googleExtra struct {
	Google struct {
		Signature string `json:"thought_signature"`
	} `json:"google"`
}

func signed(signature string) json.RawMessage {
	var extra googleExtra
	extra.Google.Signature = signature
	return encode(extra)
}

// restore gives an assistant's message its reasoning back, or stand-ins where a server insists on some.
func (out *chatMessage) restore(m Message, a adjustment) {
	var state chatState
	if m.Reasoning.State != nil && json.Unmarshal(m.Reasoning.State, &state) != nil {
		state = chatState{}
	}
	out.reasoningFields = state.reasoningFields
	for i := range out.Calls {
		out.Calls[i].Extra = state.CallExtras[i]
	}
	if state.Thinking != "" {
		parts := []contentPart{{Type: "thinking", Thinking: []textPart{{"text", state.Thinking}}}}
		if m.Text != "" {
			parts = append(parts, contentPart{Type: "text", Text: m.Text})
		}
		out.Content = parts
	}
	if a.has(standInThoughts) && out.Reasoning == "" && out.Details == nil {
		out.ReasoningContent = cmp.Or(out.ReasoningContent, standInThought)
	}
	// Gemini signs only the first of the calls in a message.
	if a.has(standInSignatures) && len(out.Calls) > 0 && out.Calls[0].Extra == nil && out.Details == nil {
		out.Calls[0].Extra = signed(standInSignature)
	}
}

// thoughts collects the reasoning of a chat completion, from its pieces.
type thoughts struct {
	content, reasoning, thinking strings.Builder
	details                      []*detail
	signature                    string
}

// detailFields is an entry of reasoning_details. Which fields it has is up to the provider.
type detailFields map[string]json.RawMessage

type detail struct {
	fields detailFields
	field  string // the one that comes in pieces, if any
	words  strings.Builder
}

func (t *thoughts) add(d *chatDelta) {
	t.content.WriteString(d.ReasoningContent.text)
	t.reasoning.WriteString(d.Reasoning.text)
	t.thinking.WriteString(d.Content.thinking)
	t.signature = cmp.Or(d.Extra.Google.Signature, t.signature)
	for _, piece := range d.Details {
		if piece != nil {
			t.addDetail(piece)
		}
	}
}

// addDetail joins a piece to the entry that it continues, since a signature is over the whole text.
func (t *thoughts) addDetail(piece detailFields) {
	var field string
	switch string(piece["type"]) {
	case `"reasoning.text"`:
		field = "text"
	case `"reasoning.summary"`:
		field = "summary"
	}
	if n := len(t.details); n == 0 || field == "" || !t.details[n-1].continuedBy(piece) {
		t.details = append(t.details, &detail{fields: piece, field: field})
	}
	last := t.details[len(t.details)-1]
	var words string
	_ = json.Unmarshal(piece[field], &words) // a piece may have only the signature
	last.words.WriteString(words)
	for name, value := range piece {
		if !absent(value) {
			last.fields[name] = value
		}
	}
}

func (d *detail) continuedBy(piece detailFields) bool {
	if !absent(d.fields["signature"]) && !absent(piece[d.field]) {
		return false // the signature ended it
	}
	return bytes.Equal(d.fields["type"], piece["type"]) && bytes.Equal(d.fields["index"], piece["index"])
}

func absent(value json.RawMessage) bool {
	return slices.Contains([]string{"", `""`, "null"}, string(value))
}

// state returns what is to be kept of the reasoning, if anything.
func (t *thoughts) state(calls []*draftCall) json.RawMessage {
	state := chatState{Thinking: t.thinking.String(), CallExtras: map[int]json.RawMessage{}}
	state.ReasoningContent = t.content.String()
	for _, d := range t.details {
		if d.words.Len() > 0 {
			d.fields[d.field] = encode(d.words.String())
		}
		state.Details = append(state.Details, d.fields)
	}
	if state.Details == nil && state.ReasoningContent == "" { // else it is a copy of those
		state.Reasoning = t.reasoning.String()
	}
	if t.signature != "" {
		state.Extra = signed(t.signature)
	}
	for i, c := range calls {
		if c.extra != nil {
			state.CallExtras[i] = c.extra
		}
	}
	if encoded := encode(state); string(encoded) != "{}" {
		return encoded
	}
	return nil
}
