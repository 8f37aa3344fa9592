package llm

import (
	"slices"

	"github.com/sashabaranov/go-openai"
)

// request has the provider store nothing. Reasoning then comes encrypted, and goes back with the history.
// The API has no seed.
func (p responses) request(r Request, a adjustment) any {
	req := openai.CreateResponseRequest{
		Model: p.model.Name, Instructions: r.System, Store: new(false), Stream: r.OnText != nil,
		MaxOutputTokens: p.model.MaxTokens,
	}
	if !a.has(noEncryption) {
		req.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if effort := effortOf(p.model, a); effort != "" {
		req.Reasoning = &openai.ResponseReasoning{Effort: effort}
	}
	if r.Temperature != nil {
		req.Temperature = new(float32(*r.Temperature))
	}
	for _, t := range r.Tools {
		tool := openai.NewResponseFunctionTool(openai.FunctionDefinition{
			Name: t.Name, Description: t.Description, Parameters: t.Schema,
		})
		tool.Parameters["strict"] = false // else this API has the model fill in every optional argument
		req.Tools = append(req.Tools, tool)
	}
	input := make([]any, 0, len(r.Messages))
	for _, m := range r.Messages {
		switch m.Role {
		case User:
			input = append(input, userItem(m))
		case Tool:
			input = append(input, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: m.Text})
		case Assistant:
			input = appendOutput(input, partsOf(m))
		}
	}
	req.Input = input
	return req
}

func userItem(m Message) openai.ResponseInputMessage {
	if len(m.Images) == 0 {
		return openai.ResponseInputMessage{Role: string(User), Content: m.Text}
	}
	var content []any
	if m.Text != "" {
		content = append(content, openai.ResponseInputText{Type: "input_text", Text: m.Text})
	}
	for _, image := range m.Images {
		content = append(content, openai.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: image.dataURL()})
	}
	return openai.ResponseInputMessage{Role: string(User), Content: content}
}

// outputMessage is an assistant's message with its id, which the library's type for input lacks.
type outputMessage struct {
	openai.ResponseInputMessage
	ID string `json:"id"`
}

type outputText struct {
	Type        string      `json:"type"`
	Text        string      `json:"text"`
	Annotations [0]struct{} `json:"annotations"`
}

// appendOutput gives back what the model wrote. A thought is refused without the item that followed it.
func appendOutput(input []any, parts outline) []any {
	for i, p := range parts {
		message := openai.ResponseInputMessage{Role: string(Assistant), Content: p.text, Phase: p.Phase}
		switch {
		case p.isThought():
			next := slices.IndexFunc(parts[i:], func(p part) bool { return !p.isThought() })
			if next >= 0 && !parts[i+next].isEmpty() {
				input = append(input, p.Thought)
			}
		case p.IsCall:
			input = append(input, openai.ResponseOutputItem{
				Type: "function_call", ID: p.ID, CallID: p.call.ID, Name: p.call.Name, Arguments: p.call.Arguments,
			})
		case p.isEmpty():
		case p.ID == "":
			input = append(input, message)
		default:
			message.Type, message.Status = "message", string(openai.ResponseStatusCompleted)
			message.Content = []outputText{{Type: "output_text", Text: p.text}}
			input = append(input, outputMessage{message, p.ID})
		}
	}
	return input
}
