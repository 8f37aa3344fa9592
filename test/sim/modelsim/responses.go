package modelsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type responses struct{}

type responsesRequest struct {
	Model, Instructions string
	Input               []item
	Include             []string
	Store               *bool
	Stream              bool
	Seed                *int
	Temperature         *float64
	MaxTokens           int `json:"max_output_tokens"`
	Reasoning           struct{ Effort string }
	Tools               []struct {
		Name, Description string
		Parameters        json.RawMessage
	}
}

type item struct {
	Type, ID, Role, Name, Arguments, Output string

	CallID    string `json:"call_id"`
	Encrypted string `json:"encrypted_content"`
	Summary   *[]struct{}
	Content   content[struct {
		Type, Text string
		ImageURL   string `json:"image_url"`
	}]
}

func (responses) parse(h http.Header, body []byte) (Request, error) {
	var in responsesRequest
	err := json.Unmarshal(body, &in)
	r := Request{
		API: Responses, Model: in.Model, Key: bearer(h), System: in.Instructions, Temperature: in.Temperature,
		Effort: in.Reasoning.Effort, MaxTokens: in.MaxTokens, Stream: in.Stream, Body: body,
		encrypt: slices.Contains(in.Include, "reasoning.encrypted_content"),
	}
	switch {
	case err != nil:
		return r, err
	case in.Seed != nil:
		return r, errors.New("unknown parameter: 'seed'")
	case in.Store == nil || *in.Store:
		return r, errors.New("store must be false, as for an organisation with zero data retention")
	}
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, ToolSpec{t.Name, t.Description, t.Parameters})
	}
	for i := range in.Input {
		if err := r.addItem(in.Input[i:]); err != nil {
			return r, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return r, nil
}

// addItem adds the first of items. All that the assistant wrote in a row is one message.
func (r *Request) addItem(items []item) (err error) {
	in := items[0]
	if in.Type == "function_call_output" {
		r.Messages = append(r.Messages, Message{Role: Tool, CallID: in.CallID, Text: in.Output})
		return nil
	}
	if n := len(r.Messages); in.Role == User {
		r.Messages = append(r.Messages, Message{Role: User})
	} else if n == 0 || r.Messages[n-1].Role != Assistant {
		r.Messages = append(r.Messages, Message{Role: Assistant})
	}
	switch m := &r.Messages[len(r.Messages)-1]; in.Type {
	case "reasoning":
		if in.Encrypted == "" || in.Summary == nil {
			return fmt.Errorf("item with id %q is not stored, so it needs its summary and encrypted_content", in.ID)
		}
		if len(items) == 1 || items[1].ID == "" {
			return fmt.Errorf("item %q of type 'reasoning' was provided without its required following item", in.ID)
		}
		m.Thought = in.Encrypted
	case "function_call":
		m.Calls = append(m.Calls, Call{in.CallID, in.Name, in.Arguments})
	case "", "message":
		if in.Content.text != nil {
			m.Text = *in.Content.text
		}
		for _, part := range in.Content.parts {
			if strings.HasPrefix(part.Type, "input_") != (in.Role == User) {
				return fmt.Errorf("the %s cannot send %q", in.Role, part.Type)
			}
			if m.Text += part.Text; part.Type == "input_image" {
				err = errors.Join(err, m.addImage(part.ImageURL))
			}
		}
	default:
		return fmt.Errorf("unknown type %q", in.Type)
	}
	return err
}

func (responses) failure(e Error) any { return openAI{}.failure(e) }

func (responses) output(r Request, reply Reply) []object {
	items := []object{}
	add := func(prefix string, item object) {
		item["id"] = prefix + strconv.Itoa(len(r.Messages)) + "_" + strconv.Itoa(len(items))
		items = append(items, item)
	}
	if reply.thought != "" {
		thought := object{"type": "reasoning", "summary": []object{{"type": "summary_text", "text": reply.thought}}}
		if r.encrypt {
			thought["encrypted_content"] = reply.thought
		}
		add("rs_", thought)
	}
	if reply.Text != "" {
		add("msg_", object{"type": "message", "role": Assistant, "content": []object{{"type": "output_text", "text": reply.Text}}})
	}
	for _, c := range reply.Calls {
		add("fc_", object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": c.Arguments})
	}
	return items
}

func (p responses) whole(r Request, reply Reply) any {
	u := reply.Usage
	response := object{
		"id": "resp_sim", "object": "response", "model": r.Model, "status": "completed", "error": nil, "output": p.output(r, reply),
		"usage": object{"input_tokens": u.Input, "output_tokens": u.Output, "input_tokens_details": object{"cached_tokens": u.Cached}},
	}
	if reason := finish(reply, "", "", "max_output_tokens"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return response
}

func (p responses) stream(out *events, r Request, reply Reply) {
	out.event("response.created", object{"response": object{"status": "in_progress"}})
	for _, c := range reply.Chunks {
		reply.Text += c.Text
	}
	for i, item := range p.output(r, reply) {
		out.event("response.output_item.added", object{"output_index": i, "item": object{"type": item["type"], "id": item["id"]}})
		switch item["type"] {
		case "reasoning":
			out.event("response.reasoning_summary_text.delta", object{"output_index": i, "delta": reply.thought})
		case "function_call":
			out.event("response.function_call_arguments.delta", object{"output_index": i, "delta": item["arguments"]})
		default:
			for _, c := range reply.Chunks {
				out.pass(c.Gate)
				out.event("response.output_text.delta", object{"output_index": i, "delta": c.Text})
			}
		}
		out.event("response.output_item.done", object{"output_index": i, "item": item})
	}
	for i := 0; reply.Text == "" && i < len(reply.Chunks); i++ {
		out.pass(reply.Chunks[i].Gate) // a model that is silent
	}
	if reply.Break != 0 {
		out.fail(reply.Break, p, "error")
		return
	}
	last := "response.completed"
	if reply.Truncated || reply.Finish != "" {
		last = "response.incomplete"
	}
	out.event(last, object{"response": p.whole(r, reply)})
	out.flush()
}
