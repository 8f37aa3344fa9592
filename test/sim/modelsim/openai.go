package modelsim

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type openAI struct{}

type openAIRequest struct {
	Model         string
	Messages      []openAIMessage
	Seed          *int
	Temperature   *float64
	Effort        string `json:"reasoning_effort"`
	MaxTokens     int    `json:"max_tokens"`
	MaxCompletion int    `json:"max_completion_tokens"`
	Stream        bool
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
}

type openAIMessage struct {
	Role    string
	Content content[struct {
		Type, Text string
		ImageURL   struct{ URL string } `json:"image_url"`
	}]
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
	ReasoningContent string                  `json:"reasoning_content"`
	Details          []struct{ Text string } `json:"reasoning_details"`
}

func bearer(h http.Header) string { return strings.TrimPrefix(h.Get("Authorization"), "Bearer ") }

func (openAI) parse(h http.Header, body []byte) (Request, error) {
	var in openAIRequest
	err := json.Unmarshal(body, &in)
	r := Request{
		API: OpenAI, Model: in.Model, Key: bearer(h), Effort: in.Effort, MaxTokens: max(in.MaxTokens, in.MaxCompletion),
		Seed: in.Seed, Temperature: in.Temperature, Stream: in.Stream, Body: body,
		streamUsage: in.StreamOptions != nil && in.StreamOptions.IncludeUsage,
	}
	if err != nil {
		return r, err
	}
	if in.StreamOptions != nil && !in.Stream {
		return r, errors.New("stream_options is only allowed with stream")
	}
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, ToolSpec{t.Function.Name, t.Function.Description, t.Function.Parameters})
	}
	for i, wire := range in.Messages {
		m, err := wire.neutral()
		if err != nil {
			return r, fmt.Errorf("message %d: %w", i, err)
		}
		switch m.Role {
		case "system", "developer":
			r.System += m.Text
		case User, Assistant, Tool:
			r.Messages = append(r.Messages, m)
		default:
			return r, fmt.Errorf("message %d has the unknown role %q", i, m.Role)
		}
	}
	return r, nil
}

func (in openAIMessage) neutral() (Message, error) {
	m := Message{Role: in.Role, CallID: in.ToolCallID, Thought: in.ReasoningContent}
	if len(in.Details) == 1 { // the pieces of a stream must have been joined
		m.Thought = in.Details[0].Text
	}
	if in.Content.text != nil {
		m.Text = *in.Content.text
	} else if len(in.Content.parts) == 0 && len(in.ToolCalls) == 0 {
		return m, errors.New("content is required")
	}
	for _, part := range in.Content.parts {
		m.Text += part.Text
		if part.Type != "image_url" {
			continue
		}
		if err := m.addImage(part.ImageURL.URL); err != nil {
			return m, err
		}
	}
	for _, c := range in.ToolCalls {
		m.Calls = append(m.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
		m.Thought += c.Extra.Google.Signature
	}
	return m, nil
}

func (m *Message) addImage(url string) error {
	mime, encoded, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil {
		return errors.New("image_url is not a base64 data URL")
	}
	m.Images = append(m.Images, Image{mime, data})
	return nil
}

func (openAI) failure(e Error) any {
	return object{"error": object{"message": e.Message, "type": "api_error", "code": e.Code}}
}

func (o openAI) whole(r Request, reply Reply) any {
	message := r.reasoner.thinkAloud(object{"role": Assistant, "content": nil}, reply.thought)
	if reply.Text != "" {
		message["content"] = reply.Text
	}
	var calls []object
	for i, c := range reply.Calls {
		call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}}
		calls = append(calls, r.reasoner.sign(call, i, reply.thought))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return object{
		"id": "chatcmpl-sim", "object": "chat.completion", "model": r.Model, "usage": o.usage(reply.Usage),
		"choices": []object{{"index": 0, "message": message, "finish_reason": o.finish(reply)}},
	}
}

func (o openAI) stream(out *events, r Request, reply Reply) {
	chunk := func(choices []object, usage any) {
		out.send("", encode(object{"id": "chatcmpl-sim", "object": "chat.completion.chunk", "model": r.Model, "choices": choices, "usage": usage}))
	}
	delta := func(d object, reason any) { chunk([]object{{"index": 0, "delta": d, "finish_reason": reason}}, nil) }

	delta(object{"role": Assistant}, nil)
	if reply.thought != "" {
		for _, half := range halves(reply.thought) {
			delta(r.reasoner.thinkAloud(object{}, half), nil)
		}
	}
	for _, c := range reply.Chunks {
		out.pass(c.Gate)
		delta(object{"content": c.Text}, nil)
	}
	for i, c := range reply.Calls {
		call := object{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name}}
		delta(object{"tool_calls": []object{r.reasoner.sign(call, i, reply.thought)}}, nil)
		for _, half := range halves(c.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}, nil)
		}
	}
	if reply.Break != 0 {
		out.fail(reply.Break, o, "")
		return
	}
	delta(object{}, o.finish(reply))
	if r.streamUsage {
		chunk([]object{}, o.usage(reply.Usage))
	}
	out.send("", []byte("[DONE]"))
	out.flush()
}

func (openAI) finish(reply Reply) string { return finish(reply, "stop", "tool_calls", "length") }

func (openAI) usage(u Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"prompt_tokens_details": object{"cached_tokens": u.Cached},
	}
}
