package llm

import (
	"cmp"
	"encoding/json"
)

// anthropicMaxTokens is the output cap where the operator sets none. This API requires one.
const anthropicMaxTokens = 16384

// anthropicRequest has no seed, as the API has none.
type anthropicRequest struct {
	Model       string             `json:"model"`
	MaxTokens   int                `json:"max_tokens"`
	Temperature *float64           `json:"temperature,omitempty"`
	Stream      bool               `json:"stream,omitempty"`
	System      []anthropicBlock   `json:"system,omitempty"`
	Tools       []anthropicTool    `json:"tools,omitempty"`
	Thinking    anthropicThinking  `json:"thinking,omitzero"`
	Output      anthropicOutput    `json:"output_config,omitzero"`
	Cache       cacheControl       `json:"cache_control,omitzero"`
	Messages    []anthropicMessage `json:"messages"`
}

type anthropicThinking struct {
	Type string `json:"type"`
}

type anthropicOutput struct {
	Effort string `json:"effort"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Cache       cacheControl    `json:"cache_control,omitzero"`
}

type anthropicMessage struct {
	Role    Role             `json:"role"`
	Content []anthropicBlock `json:"content"`
}

// anthropicBlock is a text, image, thinking, tool_use or tool_result block.
type anthropicBlock struct {
	Type   string          `json:"type"`
	Text   string          `json:"text,omitempty"`
	Source *anthropicImage `json:"source,omitempty"`

	Thinking  *string `json:"thinking,omitempty"` // empty where the provider withholds it, and still required
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID string `json:"tool_use_id,omitempty"`
	Result any    `json:"content,omitempty"` // blocks; in a reply, the result of a tool of the server's own

	Cache cacheControl `json:"cache_control,omitzero"`
}

type anthropicImage struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

// request marks two prefixes for the cache: the tools with the instructions,
// which all conversations share, and the whole request, with which the next begins.
func (p anthropic) request(r Request, a adjustment) any {
	req := &anthropicRequest{
		Model: p.model.Name, MaxTokens: cmp.Or(p.model.MaxTokens, anthropicMaxTokens), Temperature: r.Temperature,
		Stream: r.OnText != nil, Messages: anthropicMessages(r.Messages),
	}
	if effort := effortOf(p.model, a); effort == effortNone {
		req.Thinking.Type = "disabled"
	} else if effort != "" {
		req.Thinking.Type, req.Output.Effort = "adaptive", effort
	}
	cached := cacheControl{"ephemeral"}
	switch last := req.Messages[len(req.Messages)-1].Content; {
	case a.has(noCache):
		cached = cacheControl{}
	case a.has(cacheOnBlock):
		last[len(last)-1].Cache = cached
	default:
		req.Cache = cached
	}
	for _, t := range r.Tools {
		req.Tools = append(req.Tools, anthropicTool{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	if !blank(r.System) {
		req.System = []anthropicBlock{{Type: "text", Text: r.System, Cache: cached}}
	} else if n := len(req.Tools); n > 0 {
		req.Tools[n-1].Cache = cached
	}
	return req
}

// anthropicMessages puts the results of one message's calls into one message of the user's.
func anthropicMessages(messages []Message) (out []anthropicMessage) {
	for _, m := range messages {
		role := m.Role
		if role == Tool {
			role = User
		}
		if len(out) == 0 || out[len(out)-1].Role != role {
			out = append(out, anthropicMessage{Role: role})
		}
		last := &out[len(out)-1]
		last.Content = appendBlocks(last.Content, m)
	}
	return out
}

func appendBlocks(blocks []anthropicBlock, m Message) []anthropicBlock {
	text := anthropicBlock{Type: "text", Text: m.Text}
	switch m.Role {
	case Tool:
		return append(blocks, anthropicBlock{Type: "tool_result", CallID: m.CallID, Result: []anthropicBlock{text}})
	case Assistant:
		return appendParts(blocks, partsOf(m))
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropicBlock{Type: "image", Source: &anthropicImage{"base64", image.MIME, image.data}})
	}
	if m.Text != "" {
		blocks = append(blocks, text)
	}
	return blocks
}

func appendParts(blocks []anthropicBlock, parts outline) []anthropicBlock {
	for _, p := range parts {
		var thought anthropicBlock
		switch c := p.call; {
		case p.IsCall:
			blocks = append(blocks, anthropicBlock{Type: "tool_use", ID: c.ID, Name: c.Name, Input: json.RawMessage(c.Arguments)})
		case p.text != "":
			blocks = append(blocks, anthropicBlock{Type: "text", Text: p.text})
		case p.isThought() && json.Unmarshal(p.Thought, &thought) == nil:
			blocks = append(blocks, thought)
		}
	}
	return blocks
}
