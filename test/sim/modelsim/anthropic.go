package modelsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type anthropic struct{}

type anthropicRequest struct {
	Model       string
	MaxTokens   int `json:"max_tokens"`
	Temperature *float64
	Seed        *int
	Output      struct{ Effort string } `json:"output_config"`
	Stream      bool
	System      content[block]
	Messages    []struct {
		Role    string
		Content content[block]
	}
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
}

type block struct {
	Type, Text, ID, Name string
	Thinking, Signature  string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	Content              *content[block]
	Source               struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func blocks(c *content[block]) []block {
	if c == nil {
		return nil
	}
	if c.text != nil {
		return []block{{Type: "text", Text: *c.text}}
	}
	return c.parts
}

func joinText(c *content[block]) (string, error) {
	var text strings.Builder
	for _, b := range blocks(c) {
		if b.Type == "text" && strings.TrimSpace(b.Text) == "" {
			return "", errors.New("text blocks must hold more than white space")
		}
		text.WriteString(b.Text)
	}
	return text.String(), nil
}

func (anthropic) parse(h http.Header, body []byte) (Request, error) {
	var in anthropicRequest
	err := json.Unmarshal(body, &in)
	r := Request{
		API: Anthropic, Model: in.Model, Key: h.Get("X-Api-Key"), Temperature: in.Temperature,
		Effort: in.Output.Effort, MaxTokens: in.MaxTokens, Stream: in.Stream, Body: body,
	}
	switch {
	case err != nil:
		return r, err
	case h.Get("Anthropic-Version") == "" || in.MaxTokens <= 0:
		return r, errors.New("anthropic-version and max_tokens are required")
	case in.Seed != nil:
		return r, errors.New("seed: extra inputs are not permitted")
	case bytes.Count(body, []byte(`"cache_control":`)) > 4:
		return r, errors.New("at most 4 blocks may have cache_control")
	case len(in.Messages) > 0 && in.Messages[0].Role != User:
		return r, errors.New("the first message must be the user's")
	}
	if r.System, err = joinText(&in.System); err != nil {
		return r, err
	}
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, ToolSpec{t.Name, t.Description, t.InputSchema})
	}
	ids := map[string]bool{}
	for i, m := range in.Messages {
		if _, err := joinText(&m.Content); err != nil {
			return r, fmt.Errorf("message %d: %w", i, err)
		}
		messages, err := split(m.Role, blocks(&m.Content), ids)
		if err != nil {
			return r, fmt.Errorf("message %d: %w", i, err)
		}
		r.Messages = append(r.Messages, messages...)
	}
	return r, nil
}

// split undoes the merging that this API asks for: each result is a message,
// and so is each text, with the images before it and the calls after it.
func split(role string, in []block, ids map[string]bool) ([]Message, error) {
	if len(in) == 0 || role != User && role != Assistant {
		return nil, errors.New("content and a role of user or assistant are required")
	}
	var out []Message
	current := func(fresh bool) *Message {
		if n := len(out); n == 0 || out[n-1].Role == Tool || fresh && out[n-1].Text != "" {
			out = append(out, Message{Role: role})
		}
		return &out[len(out)-1]
	}
	for _, b := range in {
		switch role + " " + b.Type {
		case "user text", "assistant text":
			current(true).Text = b.Text
		case "assistant thinking":
			if len(out) > 0 || b.Signature != "signed "+b.Thinking {
				return nil, errors.New("a thinking block must come first, with its signature")
			}
			current(true).Thought = b.Thinking
		case "user image":
			m := current(true)
			m.Images = append(m.Images, Image{b.Source.MediaType, b.Source.Data})
		case "user tool_result":
			text, err := joinText(b.Content)
			if err != nil {
				return nil, err
			}
			out = append(out, Message{Role: Tool, CallID: b.ToolUseID, Text: text})
		case "assistant tool_use":
			if !isIdentifier(b.ID) || ids[b.ID] {
				return nil, fmt.Errorf("tool_use id %q must be unique and match [A-Za-z0-9_-]+", b.ID)
			}
			ids[b.ID] = true
			m := current(false)
			m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
		default:
			return nil, fmt.Errorf("the %s cannot send a %q block", role, b.Type)
		}
	}
	return out, nil
}

func (anthropic) failure(e Error) any {
	return object{"type": "error", "error": object{"type": cmp.Or(e.Code, "api_error"), "message": e.Message}}
}

func (a anthropic) whole(r Request, reply Reply) any {
	parts := []object{}
	if reply.thought != "" {
		parts = append(parts, object{"type": "thinking", "thinking": reply.thought, "signature": "signed " + reply.thought})
	}
	if reply.Text != "" {
		parts = append(parts, object{"type": "text", "text": reply.Text})
	}
	for _, c := range reply.Calls {
		input := json.RawMessage(c.Arguments)
		if !json.Valid(input) {
			input = json.RawMessage("{}")
		}
		parts = append(parts, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": input})
	}
	return a.message(r, parts, a.finish(reply), reply.Usage)
}

func (anthropic) message(r Request, parts []object, stop any, u Usage) object {
	return object{
		"id": "msg_sim", "type": "message", "role": Assistant, "model": r.Model, "content": parts, "stop_reason": stop,
		"usage": object{"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Output},
	}
}

func (a anthropic) stream(out *events, r Request, reply Reply) {
	event := out.event
	event("message_start", object{"message": a.message(r, []object{}, nil, Usage{Input: reply.Usage.Input, Cached: reply.Usage.Cached})})
	event("ping", object{})
	index := 0
	if reply.thought != "" {
		event("content_block_start", object{"index": index, "content_block": object{"type": "thinking", "thinking": ""}})
		for _, half := range halves(reply.thought) {
			event("content_block_delta", object{"index": index, "delta": object{"type": "thinking_delta", "thinking": half}})
		}
		event("content_block_delta", object{"index": index, "delta": object{"type": "signature_delta", "signature": "signed " + reply.thought}})
		event("content_block_stop", object{"index": index})
		index++
	}
	if len(reply.Chunks) > 0 {
		event("content_block_start", object{"index": index, "content_block": object{"type": "text", "text": ""}})
		for _, c := range reply.Chunks {
			out.pass(c.Gate)
			event("content_block_delta", object{"index": index, "delta": object{"type": "text_delta", "text": c.Text}})
		}
		event("content_block_stop", object{"index": index})
		index++
	}
	for _, c := range reply.Calls {
		event("content_block_start", object{"index": index, "content_block": object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}})
		for _, half := range halves(c.Arguments) {
			event("content_block_delta", object{"index": index, "delta": object{"type": "input_json_delta", "partial_json": half}})
		}
		event("content_block_stop", object{"index": index})
		index++
	}
	if reply.Break != 0 {
		out.fail(reply.Break, a, "error")
		return
	}
	event("message_delta", object{"delta": object{"stop_reason": a.finish(reply)}, "usage": object{"output_tokens": reply.Usage.Output}})
	event("message_stop", object{})
	out.flush()
}

func (anthropic) finish(reply Reply) string {
	return finish(reply, "end_turn", "tool_use", "max_tokens")
}
