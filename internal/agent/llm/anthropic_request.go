package llm

import "encoding/json"

// anthropicMaxTokens is the output cap, which this API requires.
const anthropicMaxTokens = 16384

// anthropicRequest has no seed, as the API has none.
type anthropicRequest struct {
	Model       string             `json:"model"`
	MaxTokens   int                `json:"max_tokens"`
	Temperature *float64           `json:"temperature,omitempty"`
	Stream      bool               `json:"stream,omitempty"`
	System      []anthropicBlock   `json:"system,omitempty"`
	Tools       []anthropicTool    `json:"tools,omitempty"`
	Messages    []anthropicMessage `json:"messages"`
	Cache       cacheControl       `json:"cache_control"`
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

// anthropicBlock is a text, image, tool_use or tool_result block.
type anthropicBlock struct {
	Type   string          `json:"type"`
	Text   string          `json:"text,omitempty"`
	Source *anthropicImage `json:"source,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID string           `json:"tool_use_id,omitempty"`
	Result []anthropicBlock `json:"content,omitempty"`

	Cache cacheControl `json:"cache_control,omitzero"`
}

type anthropicImage struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

// request marks two prefixes for the cache: the tools with the instructions,
// which all conversations share, and the whole request, with which the next begins.
func (p anthropic) request(r Request, _ feature) (any, error) {
	cached := cacheControl{"ephemeral"}
	req := &anthropicRequest{
		Model: p.model, MaxTokens: anthropicMaxTokens, Temperature: r.Temperature, Stream: r.OnText != nil,
		Messages: anthropicMessages(r.Messages), Cache: cached,
	}
	for _, t := range r.Tools {
		req.Tools = append(req.Tools, anthropicTool{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	if !blank(r.System) {
		req.System = []anthropicBlock{{Type: "text", Text: r.System, Cache: cached}}
	} else if n := len(req.Tools); n > 0 {
		req.Tools[n-1].Cache = cached
	}
	return req, nil
}

// anthropicMessages makes the roles alternate, starting with the user's.
func anthropicMessages(messages []Message) (out []anthropicMessage) {
	if len(messages) > 0 && messages[0].Role == Assistant {
		out = append(out, anthropicMessage{User, appendBlocks(nil, Message{Text: "(earlier messages left out)"})})
	}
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
	if m.Role == Tool {
		return append(blocks, anthropicBlock{Type: "tool_result", CallID: m.CallID, Result: []anthropicBlock{text}})
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropicBlock{Type: "image", Source: &anthropicImage{"base64", image.MIME, image.Data}})
	}
	if m.Text != "" {
		blocks = append(blocks, text)
	}
	for _, c := range m.Calls {
		blocks = append(blocks, anthropicBlock{Type: "tool_use", ID: c.ID, Name: c.Name, Input: json.RawMessage(c.Arguments)})
	}
	return blocks
}
