package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"gateway/config"
)

const anthropicVersion = "2023-06-01"

// anthropicAPI speaks the Messages API. Of the SDK it takes the stream decoder
// alone: the root package links thousands of types that a daemon never uses.
type anthropicAPI struct {
	url, model string
	key        config.Secret
}

func newAnthropic(m config.Model, baseURL string) *anthropicAPI {
	return &anthropicAPI{url: baseURL + "/v1/messages", model: m.Name, key: m.APIKey}
}

func (p *anthropicAPI) post(ctx context.Context, r anthropicRequest) (*http.Response, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, &failure{kind: badRequest, message: err.Error()}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Anthropic-Version", anthropicVersion)
	if !p.key.Empty() {
		req.Header.Set("X-Api-Key", p.key.Reveal())
	}
	return transport{streams: r.Stream}.Do(req)
}

type anthropicReply struct {
	Content    []anthropicBlock
	StopReason string `json:"stop_reason"`
	Usage      anthropicUsage
}

type anthropicEvent struct {
	Type         string
	Index        int
	Message      anthropicReply
	ContentBlock anthropicBlock `json:"content_block"`
	Delta        struct {
		Type, Text  string
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	}
	Usage anthropicUsage
	Error struct{ Type, Message string }
}

type anthropicUsage struct {
	Input        int `json:"input_tokens"`
	Output       int `json:"output_tokens"`
	CacheWritten int `json:"cache_creation_input_tokens"`
	CacheRead    int `json:"cache_read_input_tokens"`
}

func (u anthropicUsage) total() Usage {
	return Usage{Input: u.Input + u.CacheWritten + u.CacheRead, Output: u.Output, Cached: u.CacheRead}
}

func (p *anthropicAPI) attempt(ctx context.Context, r Request, _ feature, out *draft) error {
	req := newAnthropicRequest(p.model, r)
	resp, err := p.post(ctx, req)
	var reply anthropicReply
	if whole, ok := errors.AsType[unstreamed](err); ok {
		err = json.Unmarshal(whole, &reply)
	} else if err == nil {
		defer resp.Body.Close()
		if req.Stream {
			return readAnthropicStream(resp, out)
		}
		err = json.NewDecoder(resp.Body).Decode(&reply)
	}
	if err != nil {
		return err
	}
	return reply.writeTo(out)
}

func (m *anthropicReply) writeTo(out *draft) (err error) {
	if m.StopReason == "" {
		return errUnfinished()
	}
	out.usage = m.Usage.total()
	for i, block := range m.Content {
		switch block.Type {
		case "text":
			err = out.addText(block.Text)
		case "tool_use":
			err = out.addCall(i, block.ID, block.Name, string(block.Input))
		}
		if err != nil {
			return err
		}
	}
	return anthropicFinish(m.StopReason, out)
}

func readAnthropicStream(resp *http.Response, out *draft) error {
	stream := ssestream.NewDecoder(resp)
	var stop string
	for stream.Next() {
		var e anthropicEvent
		err := json.Unmarshal(stream.Event().Data, &e)
		switch {
		case err != nil:
			return errUnfinished()
		case e.Type == "error":
			return reported(0, e.Error.Type, e.Error.Message)
		case e.Type == "message_start":
			out.usage = e.Message.Usage.total()
		case e.Type == "message_delta":
			stop, out.usage.Output = e.Delta.StopReason, e.Usage.Output
		case e.Type == "message_stop" && stop != "":
			return anthropicFinish(stop, out)
		case e.ContentBlock.Type == "tool_use":
			err = out.addCall(e.Index, e.ContentBlock.ID, e.ContentBlock.Name, "")
		case e.Delta.Type == "input_json_delta":
			if c := out.call(e.Index); c != nil {
				err = out.write(&c.arguments, e.Delta.PartialJSON)
			}
		default:
			err = out.addText(e.ContentBlock.Text + e.Delta.Text)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(stream.Err(), errUnfinished())
}

func anthropicFinish(reason string, out *draft) error {
	switch reason {
	case "max_tokens", "pause_turn":
		out.cut = true
	case "refusal":
		return out.decline()
	case "model_context_window_exceeded":
		return &failure{kind: contextFull, message: "no room was left for the answer"}
	}
	return nil
}
