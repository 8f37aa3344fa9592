package llm

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/tmaxmax/go-sse"

	"gateway/config"
)

// anthropic is the Messages API. Its SDK would link thousands of types that a daemon never uses.
type anthropic struct{ model config.Model }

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
		Type, Text, Thinking, Signature string
		PartialJSON                     string `json:"partial_json"`
		StopReason                      string `json:"stop_reason"`
	}
	Usage anthropicUsage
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
	var blocks anthropicOutline
	for i, block := range m.Content {
		blocks.start(block)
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
	out.state = blocks.state()
	return anthropicFinish(m.StopReason, out)
}

func (anthropic) readStream(stream io.Reader, out *draft) error {
	var stop string
	var usage anthropicUsage
	var blocks anthropicOutline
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
			return readError([]byte(event.Data)).failure(0)
		case e.Type == "message_start":
			usage, out.usage = e.Message.Usage, e.Message.Usage.total()
		case e.Type == "message_delta":
			stop, usage, out.usage = e.Delta.StopReason, e.Usage, e.Usage.total()
		case e.Type == "message_stop" && stop != "":
			out.state = blocks.state()
			return anthropicFinish(stop, out)
		case e.Delta.Type == "thinking_delta", e.Delta.Type == "signature_delta":
			blocks.extend(e.Delta.Thinking, e.Delta.Signature)
		case e.ContentBlock.Type == "tool_use":
			blocks.start(e.ContentBlock)
			err = out.addCall(e.Index, e.ContentBlock.ID, e.ContentBlock.Name, "")
		case e.Delta.Type == "input_json_delta":
			if c := out.call(e.Index); c != nil {
				err = out.write(&c.arguments, e.Delta.PartialJSON)
			}
		default:
			blocks.start(e.ContentBlock)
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
		return errNoRoom()
	}
	return nil
}

// anthropicOutline collects a reply's thinking blocks, and their places among the others.
type anthropicOutline []*outlineBlock

type outlineBlock struct {
	kind, data          string
	thinking, signature strings.Builder
}

func (o *anthropicOutline) start(b anthropicBlock) {
	if b.Type == "" {
		return
	}
	*o = append(*o, &outlineBlock{kind: b.Type, data: b.Data})
	if b.Thinking != nil {
		o.extend(*b.Thinking, b.Signature)
	}
}

func (o anthropicOutline) extend(thinking, signature string) {
	if n := len(o); n > 0 {
		o[n-1].thinking.WriteString(thinking)
		o[n-1].signature.WriteString(signature)
	}
}

func (o anthropicOutline) state() json.RawMessage {
	var parts outline
	for _, b := range o {
		switch b.kind {
		case "thinking":
			thought := anthropicBlock{Type: b.kind, Thinking: new(b.thinking.String()), Signature: b.signature.String()}
			parts = append(parts, part{Thought: encode(thought)})
		case "redacted_thinking":
			parts = append(parts, part{Thought: encode(anthropicBlock{Type: b.kind, Data: b.data})})
		case "text", "tool_use":
			parts = append(parts, part{IsCall: b.kind == "tool_use"})
		}
	}
	if !parts.hasThoughts() {
		return nil
	}
	return encode(parts)
}
