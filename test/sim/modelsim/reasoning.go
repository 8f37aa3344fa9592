package modelsim

import (
	"errors"
	"fmt"
	"regexp"
)

// Reasoner is a provider whose model reasons, and insists on getting that back with its calls. It decides the field
// that chat completions use. The other APIs have one form each, and use it for any Reasoner.
type Reasoner string

// The providers that differ.
const (
	DeepSeek   Reasoner = "reasoning_content"
	Gemini     Reasoner = "thought_signature"
	OpenRouter Reasoner = "reasoning_details"
)

// ThoughtMark is in all reasoning, so that a test can look for it where it must not be.
const ThoughtMark = "private-thought"

// thought is what a model of this server thinks before it makes calls, or none. No other model can use it.
func (s *Server) thought(model string, calls []Call) string {
	thought := ThoughtMark + " of " + model + " at " + s.http.URL
	if len(calls) > 0 {
		thought += " before " + calls[0].ID
	}
	return thought
}

var portableID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

// checkOrigins applies the rules that depend on who wrote a message.
func (s *Server) checkOrigins(r Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	reasoner := s.options.Reasoner
	standIn := map[Reasoner]string{DeepSeek: " ", Gemini: "skip_thought_signature_validator"}
	for i, m := range r.Messages {
		own := false
		for _, c := range m.Calls {
			if own = s.issued[issue{r.Model, c.ID}]; !own && !portableID.MatchString(c.ID) {
				return fmt.Errorf("tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", c.ID)
			}
		}
		switch required := r.API == OpenAI && standIn[reasoner] != "" && len(m.Calls) > 0; {
		case m.Thought == s.thought(r.Model, m.Calls):
		case m.Thought == "" && (required || own && reasoner != ""):
			return fmt.Errorf("%s is missing in the assistant's message %d", reasoner, i)
		case m.Thought == "", !own && (m.Thought == standIn[DeepSeek] || m.Thought == standIn[Gemini]):
		default:
			return fmt.Errorf("message %d has an invalid signature: %q", i, m.Thought)
		}
	}
	if reasoner == Gemini {
		return checkGeminiSchemas(r.Tools)
	}
	return nil
}

var notInGemini = regexp.MustCompile(`"(exclusiveM..imum|additionalProperties|const|oneOf|allOf|multipleOf|\$\w+)":|"type":\[`)

func checkGeminiSchemas(tools []ToolSpec) (err error) {
	for i, t := range tools {
		if found := notInGemini.Find(t.Schema); found != nil {
			err = errors.Join(err, fmt.Errorf("unknown name %s at 'tools[0].function_declarations[%d].parameters'", found, i))
		}
	}
	return err
}

// thinkAloud adds a thought to a chat message or to a piece of one, unless it goes with a call.
func (k Reasoner) thinkAloud(message object, thought string) object {
	switch k {
	case DeepSeek:
		message["reasoning_content"] = thought
	case OpenRouter:
		message["reasoning"] = thought
		message["reasoning_details"] = []object{{"type": "reasoning.text", "index": 0, "text": thought}}
	}
	return message
}

// sign adds a thought to the first call of a chat message, if it goes there.
func (k Reasoner) sign(call object, index int, thought string) object {
	if k == Gemini && index == 0 {
		call["extra_content"] = object{"google": object{"thought_signature": thought}}
	}
	return call
}
