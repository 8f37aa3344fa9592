package llm

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"gateway/config"
)

// anthropicMaxTokens is the output cap, which this API requires.
const anthropicMaxTokens = 16384

// anthropicAPI speaks the Messages API.
type anthropicAPI struct {
	messages func() *anthropic.MessageService
	model    string
}

// newAnthropic builds the one service, not the SDK's client, which would look
// for keys in the environment and in files, and link every other service in.
func newAnthropic(m config.Model, baseURL string, timeout time.Duration) *anthropicAPI {
	return &anthropicAPI{model: m.Name, messages: sync.OnceValue(func() *anthropic.MessageService {
		options := []option.RequestOption{
			option.WithBaseURL(baseURL + "/"),
			option.WithHTTPClient(transport{}),
			option.WithMaxRetries(0),
			option.WithRequestTimeout(timeout),
			option.WithoutOpenTelemetry(),
		}
		if !m.APIKey.Empty() {
			options = append(options, option.WithAPIKey(m.APIKey.Reveal()))
		}
		return new(anthropic.NewMessageService(options...))
	})}
}

func (p *anthropicAPI) attempt(ctx context.Context, r Request, _ feature, out *draft) error {
	req := p.request(r)
	if r.OnText != nil {
		return p.stream(ctx, req, out)
	}
	m, err := p.messages().New(ctx, req)
	if err != nil {
		return err
	}
	if m == nil || m.StopReason == "" {
		return errUnfinished()
	}
	out.usage = anthropicUsage(&m.Usage)
	for i := range m.Content {
		switch block := &m.Content[i]; block.Type {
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

func (p *anthropicAPI) stream(ctx context.Context, req anthropic.MessageNewParams, out *draft) error {
	stream := p.messages().NewStreaming(ctx, req)
	defer stream.Close()

	var stop anthropic.StopReason
	for stream.Next() {
		var err error
		switch e := stream.Current(); {
		case e.Type == "message_start":
			out.usage = anthropicUsage(&e.Message.Usage)
		case e.Type == "message_delta":
			stop, out.usage.Output = e.Delta.StopReason, int(e.Usage.OutputTokens)
		case e.Type == "message_stop" && stop != "":
			return anthropicFinish(stop, out)
		case e.ContentBlock.Type == "tool_use":
			err = out.addCall(int(e.Index), e.ContentBlock.ID, e.ContentBlock.Name, "")
		case e.Delta.Type == "input_json_delta":
			if c := out.call(int(e.Index)); c != nil {
				err = out.write(&c.arguments, e.Delta.PartialJSON)
			}
		default:
			err = out.addText(e.ContentBlock.Text + e.Delta.Text)
		}
		if err != nil {
			return err
		}
	}
	if e, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return reported(0, string(e.Type()), e.Message)
	}
	if _, garbled := errors.AsType[*json.SyntaxError](stream.Err()); garbled || stream.Err() == nil {
		return errUnfinished()
	}
	return stream.Err()
}

func anthropicFinish(reason anthropic.StopReason, out *draft) error {
	switch reason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonPauseTurn:
		out.cut = true
	case anthropic.StopReasonRefusal:
		return out.decline()
	case anthropic.StopReasonModelContextWindowExceeded:
		return &failure{kind: contextFull, message: "no room was left for the answer"}
	}
	return nil
}

func anthropicUsage(u *anthropic.Usage) Usage {
	return Usage{
		Input:  int(u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens),
		Output: int(u.OutputTokens),
		Cached: int(u.CacheReadInputTokens),
	}
}

// request has no seed or temperature, as this version of the API has neither.
// It marks two prefixes for the cache: the tools with the instructions, which
// all conversations share, and the whole request, with which the next begins.
func (p *anthropicAPI) request(r Request) anthropic.MessageNewParams {
	cached := anthropic.NewCacheControlEphemeralParam()
	req := anthropic.MessageNewParams{
		Model:        anthropic.Model(p.model),
		MaxTokens:    anthropicMaxTokens,
		Messages:     anthropicMessages(r.Messages),
		CacheControl: cached,
	}
	for _, t := range r.Tools {
		tool := &anthropic.ToolParam{Name: t.Name, InputSchema: param.Override[anthropic.ToolInputSchemaParam](t.schema())}
		if t.Description != "" {
			tool.Description = anthropic.String(t.Description)
		}
		req.Tools = append(req.Tools, anthropic.ToolUnionParam{OfTool: tool})
	}
	if !blank(r.System) {
		req.System = []anthropic.TextBlockParam{{Text: r.System, CacheControl: cached}}
	} else if n := len(req.Tools); n > 0 {
		req.Tools[n-1].OfTool.CacheControl = cached
	}
	return req
}

// anthropicMessages makes the roles alternate, starting with the user's.
func anthropicMessages(messages []Message) []anthropic.MessageParam {
	var out []anthropic.MessageParam
	if len(messages) > 0 && messages[0].Role == Assistant {
		out = append(out, anthropic.NewUserMessage(anthropic.NewTextBlock("(earlier messages left out)")))
	}
	var blocks []anthropic.ContentBlockParamUnion
	for i, m := range messages {
		blocks = appendBlocks(blocks, m)
		if i+1 < len(messages) && (messages[i+1].Role == Assistant) == (m.Role == Assistant) {
			continue
		}
		if m.Role == Assistant {
			out = append(out, anthropic.NewAssistantMessage(blocks...))
		} else {
			out = append(out, anthropic.NewUserMessage(blocks...))
		}
		blocks = nil
	}
	return out
}

func appendBlocks(blocks []anthropic.ContentBlockParamUnion, m Message) []anthropic.ContentBlockParamUnion {
	if m.Role == Tool {
		return append(blocks, anthropic.NewToolResultBlock(m.CallID, m.Text, false))
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MIME, base64.StdEncoding.EncodeToString(image.Data)))
	}
	if m.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, c := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(c.ID, json.RawMessage(c.Arguments), c.Name))
	}
	return blocks
}
