package llm

import (
	"encoding/base64"
	"encoding/json"

	"github.com/sashabaranov/go-openai"
)

// chatRequest has messages of its own, since the library's have no room for most providers' reasoning.
type chatRequest struct {
	openai.ChatCompletionRequest
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role    Role       `json:"role"`
	Content any        `json:"content"` // a string, a list of parts, or nil beside calls
	Calls   []chatCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
	reasoningFields
}

type chatCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// request sets an output cap only if the operator did, as each server has one of its own.
func (p chat) request(r Request, a adjustment) any {
	req := &chatRequest{Messages: make([]chatMessage, 0, len(r.Messages)+1)}
	req.Model, req.Seed, req.Stream, req.ReasoningEffort = p.model.Name, r.Seed, r.OnText != nil, effortOf(p.model, a)
	if r.Temperature != nil {
		// The library leaves out a zero, which servers then take as 1.
		req.Temperature = max(float32(*r.Temperature), 1e-8)
	}
	if r.OnText != nil && !a.has(noStreamUsage) {
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if a.has(completionTokens) {
		req.MaxCompletionTokens = p.model.MaxTokens
	} else {
		req.MaxTokens = p.model.MaxTokens //nolint:staticcheck // Ollama and DeepSeek ignore the newer name
	}
	if !blank(r.System) {
		req.Messages = append(req.Messages, chatMessage{Role: openai.ChatMessageRoleSystem, Content: r.System})
	}
	for _, m := range r.Messages {
		message := newChatMessage(m)
		if m.Role == Assistant && !a.has(noReasoningFields) {
			message.restore(m, a)
		}
		req.Messages = append(req.Messages, message)
	}
	for _, t := range r.Tools {
		req.Tools = append(req.Tools, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema},
		})
	}
	return req
}

func newChatMessage(m Message) chatMessage {
	out := chatMessage{Role: m.Role, CallID: m.CallID}
	for _, c := range m.Calls {
		out.Calls = append(out.Calls, chatCall{ToolCall: openai.ToolCall{
			ID: c.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: c.Name, Arguments: c.Arguments},
		}})
	}
	if m.Text != "" {
		out.Content = m.Text
	}
	if len(m.Images) == 0 {
		return out
	}
	var parts []openai.ChatMessagePart
	if m.Text != "" {
		parts = append(parts, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: m.Text})
	}
	for _, image := range m.Images {
		parts = append(parts, openai.ChatMessagePart{
			Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: image.dataURL()},
		})
	}
	out.Content = parts
	return out
}

func (i Image) dataURL() string {
	return "data:" + i.MIME + ";base64," + base64.StdEncoding.EncodeToString(i.data)
}
