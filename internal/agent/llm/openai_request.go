package llm

import (
	"encoding/base64"

	"github.com/sashabaranov/go-openai"
)

// request sets no output cap: servers disagree on the field's name, and each
// has a cap of its own.
func (p openAI) request(r Request, omit feature) (any, error) {
	req := openai.ChatCompletionRequest{
		Model:    p.model,
		Seed:     r.Seed,
		Stream:   r.OnText != nil,
		Messages: make([]openai.ChatCompletionMessage, 0, len(r.Messages)+1),
	}
	if r.Temperature != nil {
		// The library leaves out a zero, which servers then take as 1.
		req.Temperature = max(float32(*r.Temperature), 1e-8)
	}
	if r.OnText != nil && omit&streamUsage == 0 {
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if omit&reasoning != 0 {
		req.ReasoningEffort = openai.ReasoningEffortNone
	}
	if !blank(r.System) {
		req.Messages = append(req.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: r.System})
	}
	for _, m := range r.Messages {
		req.Messages = append(req.Messages, openAIMessage(m))
	}
	for _, t := range r.Tools {
		req.Tools = append(req.Tools, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema},
		})
	}
	return &req, openai.NewReasoningValidator().Validate(req)
}

func openAIMessage(m Message) openai.ChatCompletionMessage {
	out := openai.ChatCompletionMessage{Role: string(m.Role), ToolCallID: m.CallID}
	for _, c := range m.Calls {
		out.ToolCalls = append(out.ToolCalls, openai.ToolCall{
			ID: c.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: c.Name, Arguments: c.Arguments},
		})
	}
	if len(m.Images) == 0 {
		out.Content = m.Text
		return out
	}
	if m.Text != "" {
		out.MultiContent = append(out.MultiContent, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: m.Text})
	}
	for _, image := range m.Images {
		url := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		out.MultiContent = append(out.MultiContent, openai.ChatMessagePart{
			Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: url},
		})
	}
	return out
}
