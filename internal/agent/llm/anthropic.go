package llm

import (
	"encoding/json"
	"io"

	"github.com/tmaxmax/go-sse"

	"gateway/config"
)

// anthropic is the Messages API. Its SDK would link thousands of types that a daemon never uses.
type anthropic struct{ model string }

func newAnthropic(m config.Model, baseURL string) *endpoint {
	e := newEndpoint(anthropic{m.Name}, baseURL+"/v1/messages")
	e.header.Set("Anthropic-Version", "2023-06-01")
	if !m.APIKey.Empty() {
		e.header.Set("X-Api-Key", m.APIKey.Reveal())
	}
	return e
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

func (anthropic) readWhole(answer []byte, out *draft) error {
	var m anthropicReply
	err := json.Unmarshal(answer, &m)
	if err != nil {
		return err
	}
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

func (anthropic) readStream(stream io.Reader, out *draft) error {
	var stop string
	var usage anthropicUsage
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxStreamBody}) {
		if err != nil {
			return err
		}
		e := anthropicEvent{Usage: usage} // a later event restates only the counts that changed
		switch {
		case event.Data == "":
		case json.Unmarshal([]byte(event.Data), &e) != nil:
			return errUnfinished()
		case e.Type == "error":
			return reported(0, e.Error.Type, e.Error.Message)
		case e.Type == "message_start":
			usage, out.usage = e.Message.Usage, e.Message.Usage.total()
		case e.Type == "message_delta":
			stop, usage, out.usage = e.Delta.StopReason, e.Usage, e.Usage.total()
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
	return errUnfinished()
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
