package llm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/sashabaranov/go-openai"

	"gateway/config"
)

// openAI speaks the chat completions API, as do Ollama and most other servers.
type openAI struct {
	client, streamer *openai.Client
	model            string
}

func newOpenAI(m config.Model, baseURL string) *openAI {
	c := openai.DefaultConfig(m.APIKey.Reveal())
	c.BaseURL = baseURL
	c.EmptyMessagesLimit = math.MaxUint32 // routers send comments for as long as a model thinks
	streaming := c
	c.HTTPClient, streaming.HTTPClient = transport{}, transport{streams: true}
	return &openAI{client: openai.NewClientWithConfig(c), streamer: openai.NewClientWithConfig(streaming), model: m.Name}
}

func (p *openAI) attempt(ctx context.Context, r Request, omit feature, out *draft) error {
	req := p.request(r, omit)
	if err := openai.NewReasoningValidator().Validate(req); err != nil {
		return &failure{kind: badRequest, message: err.Error()}
	}
	if r.OnText != nil {
		return p.stream(ctx, req, out)
	}
	resp, err := p.client.CreateChatCompletion(ctx, req)
	if err != nil {
		return err
	}
	return writeOpenAIReply(&resp, out)
}

func writeOpenAIReply(resp *openai.ChatCompletionResponse, out *draft) error {
	if len(resp.Choices) == 0 {
		return &failure{kind: unavailable, message: "the answer holds no message"}
	}
	out.usage = openAIUsage(resp.Usage)
	m := resp.Choices[0].Message
	for _, part := range append(m.MultiContent, openai.ChatMessagePart{Text: m.Content + m.Refusal}) {
		if err := out.addText(part.Text); err != nil {
			return err
		}
	}
	for i, c := range m.ToolCalls {
		if err := out.addCall(i, c.ID, c.Function.Name, c.Function.Arguments); err != nil {
			return err
		}
	}
	return openAIFinish(resp.Choices[0].FinishReason, out)
}

func (p *openAI) stream(ctx context.Context, req openai.ChatCompletionRequest, out *draft) error {
	stream, err := p.streamer.CreateChatCompletionStream(ctx, req)
	if whole, ok := errors.AsType[unstreamed](err); ok {
		var resp openai.ChatCompletionResponse
		if err := json.Unmarshal(whole, &resp); err != nil {
			return err
		}
		return writeOpenAIReply(&resp, out)
	} else if err != nil {
		return err
	}
	defer stream.Close()

	// Either a finish reason or [DONE], which alone gives io.EOF, proves the reply whole.
	var finish openai.FinishReason
	for {
		chunk, err := stream.Recv()
		switch f, _ := errors.AsType[*failure](err); {
		case finish != "" && (errors.Is(err, io.EOF) || f != nil && f.kind == unfinished):
			return openAIFinish(finish, out)
		case errors.Is(err, io.EOF):
			return out.endWithoutReason()
		case err != nil:
			return openAIStreamError(err)
		}
		if chunk.Usage != nil {
			out.usage = openAIUsage(*chunk.Usage)
		}
		if len(chunk.Choices) == 0 {
			continue
		}
		choice := &chunk.Choices[0]
		finish = cmp.Or(finish, choice.FinishReason)
		if err := out.addText(choice.Delta.Content + choice.Delta.Refusal); err != nil {
			return err
		}
		for _, c := range choice.Delta.ToolCalls {
			if err := joinCall(c, out); err != nil {
				return err
			}
		}
	}
}

func openAIStreamError(err error) error {
	if e, ok := errors.AsType[*openai.APIError](err); ok {
		return reported(0, fmt.Sprint(e.Code), e.Message)
	}
	if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
		return errUnfinished()
	}
	return err
}

// joinCall adds a piece of a streamed call. Servers may leave out the index,
// start it at 1 or give all calls the same, so a name with a new id also
// starts a call.
func joinCall(piece openai.ToolCall, out *draft) error {
	index := -1
	if piece.Index != nil {
		index = *piece.Index
	}
	c, name := out.call(index), piece.Function.Name
	if c == nil || name != "" && c.name != "" && (piece.ID != "" && piece.ID != c.id || piece.ID == "" && index < 0) {
		return out.addCall(index, piece.ID, name, piece.Function.Arguments)
	}
	c.id, c.name = cmp.Or(c.id, piece.ID), cmp.Or(c.name, name)
	return out.write(&c.arguments, piece.Function.Arguments)
}

func openAIFinish(reason openai.FinishReason, out *draft) error {
	switch reason {
	case openai.FinishReasonLength, "model_length":
		out.cut = true
	case openai.FinishReasonContentFilter:
		return out.decline()
	case "error", "abort", "insufficient_system_resource":
		return &failure{kind: unavailable, message: "the server gave up in mid-answer"}
	}
	return nil
}

func openAIUsage(u openai.Usage) Usage {
	usage := Usage{Input: u.PromptTokens, Output: u.CompletionTokens}
	if u.PromptTokensDetails != nil {
		usage.Cached = u.PromptTokensDetails.CachedTokens
	}
	return usage
}

// request sets no output cap: servers disagree on the field's name, and each
// has a cap of its own.
func (p *openAI) request(r Request, omit feature) openai.ChatCompletionRequest {
	req := openai.ChatCompletionRequest{
		Model:    p.model,
		Seed:     r.Seed,
		Messages: make([]openai.ChatCompletionMessage, 0, len(r.Messages)+1),
	}
	if r.Temperature != nil {
		// The library leaves out a zero, which servers then take as 1.
		req.Temperature = max(float32(*r.Temperature), 1e-8)
	}
	if r.OnText != nil && omit&streamUsage == 0 {
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if omit&reasoning != 0 {
		req.ReasoningEffort = openai.ReasoningEffortNone
	}
	if !blank(r.System) {
		req.Messages = append(req.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: r.System})
	}
	for _, m := range r.Messages {
		req.Messages = append(req.Messages, openAIMessage(m))
	}
	for _, t := range r.Tools {
		req.Tools = append(req.Tools, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.schema()},
		})
	}
	return req
}

func openAIMessage(m Message) openai.ChatCompletionMessage {
	out := openai.ChatCompletionMessage{Role: string(m.Role), ToolCallID: m.CallID}
	for _, c := range m.Calls {
		out.ToolCalls = append(out.ToolCalls, openai.ToolCall{
			ID: c.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: c.Name, Arguments: c.Arguments},
		})
	}
	if len(m.Images) == 0 {
		out.Content = m.Text
		return out
	}
	if m.Text != "" {
		out.MultiContent = append(out.MultiContent, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: m.Text})
	}
	for _, image := range m.Images {
		url := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		out.MultiContent = append(out.MultiContent, openai.ChatMessagePart{
			Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: url},
		})
	}
	return out
}
