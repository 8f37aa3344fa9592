package turn

import (
	"encoding/json"
	"slices"

	"gateway/internal/agent/llm"
	"gateway/internal/inbox"
	"gateway/internal/store"
)

// transcript is one turn: the question, then each of the model's steps, each
// followed by the results of its calls in their order.
type transcript []entry

type entry struct {
	Role   llm.Role   `json:"role"`
	Text   string     `json:"text,omitempty"`
	Files  []file     `json:"files,omitempty"`
	Calls  []llm.Call `json:"calls,omitempty"`
	CallID string     `json:"call_id,omitempty"`
	// Reasoning is for the model that wrote the entry, and never for people.
	Reasoning llm.Reasoning `json:"reasoning,omitzero"`
	// Rooted marks a question that came with the root of its thread.
	Rooted bool `json:"rooted,omitempty"`
	// Sender and Message are the ids that the platform gave a question.
	Sender  string `json:"sender,omitempty"`
	Message string `json:"message,omitempty"`
	// CaughtUp marks a question that came with the earlier messages of its thread.
	CaughtUp bool `json:"caught_up,omitempty"`
	// ReadOthers marks a question with which, or before which, the model got words that its sender did not write.
	ReadOthers bool `json:"read_others,omitempty"`
	// Typed marks a call that a person made as a chat command, and no model.
	Typed bool `json:"typed,omitempty"`
}

func decodeTranscript(saves store.Transcript) (t transcript, err error) {
	for _, save := range saves {
		var added transcript
		if err := json.Unmarshal([]byte(save), &added); err != nil {
			return nil, err
		}
		t = append(t, added...)
	}
	return t, nil
}

func (t transcript) encode() string {
	if len(t) == 0 {
		return ""
	}
	text, _ := json.Marshal(t) // strings always encode
	return string(text)
}

// nextCall returns the first call that has no result yet.
func (t transcript) nextCall() (llm.Call, bool) {
	results := 0
	for _, e := range slices.Backward(t) {
		if e.Role != llm.Tool {
			if results < len(e.Calls) {
				return e.Calls[results], true
			}
			break
		}
		results++
	}
	return llm.Call{}, false
}

// answer gives the next call its result.
func (t *transcript) answer(result string) {
	if call, ok := t.nextCall(); ok {
		*t = append(*t, entry{Role: llm.Tool, CallID: call.ID, Text: result})
	}
}

func (t transcript) count(role llm.Role) int {
	n := 0
	for _, e := range t {
		if e.Role == role {
			n++
		}
	}
	return n
}

// reasoningSize is how many of its stored bytes are reasoning.
func (t transcript) reasoningSize() (n int) {
	for _, e := range t {
		n += len(e.Reasoning.State)
	}
	return n
}

func (t transcript) typed() bool { return len(t) > 1 && t[1].Typed }

func (t transcript) messages() []llm.Message {
	messages := make([]llm.Message, len(t))
	for i, e := range t {
		messages[i] = llm.Message{Role: e.Role, Text: e.Text, Calls: e.Calls, CallID: e.CallID, Reasoning: e.Reasoning}
	}
	return messages
}

// userEntry writes a question as the model reads it.
func userEntry(q inbox.Question, paths []string) entry {
	e := entry{Role: llm.User, Text: q.ForModel(paths), Sender: q.Source.From.ID, Message: q.Message.ID, ReadOthers: q.HoldsOthersWords()}
	for _, path := range paths {
		e.Files = append(e.Files, file{path})
	}
	return e
}
