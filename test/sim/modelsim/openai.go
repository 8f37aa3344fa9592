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
	} `json:"tool_calls"`
}

func (openAI) parse(h http.Header, body []byte) (Request, error) {
	var in openAIRequest
	err := json.Unmarshal(body, &in)
	r := Request{
		API: OpenAI, Model: in.Model, Key: strings.TrimPrefix(h.Get("Authorization"), "Bearer "),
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
	m := Message{Role: in.Role, CallID: in.ToolCallID}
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
		mime, encoded, ok := strings.Cut(strings.TrimPrefix(part.ImageURL.URL, "data:"), ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !ok || err != nil {
			return m, errors.New("image_url is not a base64 data URL")
		}
		m.Images = append(m.Images, Image{mime, data})
	}
	for _, c := range in.ToolCalls {
		if len(c.ID) > 40 {
			return m, fmt.Errorf("call id %q is longer than 40 characters", c.ID)
		}
		m.Calls = append(m.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
	}
	return m, nil
}

func (openAI) failure(e Error) any {
	return object{"error": object{"message": e.Message, "type": "api_error", "code": e.Code}}
}

func (o openAI) whole(r Request, reply Reply) any {
	message := object{"role": Assistant, "content": nil}
	if reply.Text != "" {
		message["content"] = reply.Text
	}
	var calls []object
	for _, c := range reply.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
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
	for _, c := range reply.Chunks {
		out.pass(c.Gate)
		delta(object{"content": c.Text}, nil)
	}
	for i, c := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name}}}}, nil)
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
