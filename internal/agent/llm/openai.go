package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/sashabaranov/go-openai"

	"gateway/config"
)

// openAI is the chat completions API, which Ollama and most other servers speak too.
type openAI struct{ model string }

func newOpenAI(m config.Model, baseURL string) *endpoint {
	e := newEndpoint(openAI{m.Name}, baseURL+"/chat/completions")
	if !m.APIKey.Empty() {
		e.header.Set("Authorization", "Bearer "+m.APIKey.Reveal())
	}
	return e
}

func (openAI) readWhole(answer []byte, out *draft) error {
	var resp openai.ChatCompletionResponse
	if err := json.Unmarshal(answer, &resp); err != nil {
		return err
	}
	if len(resp.Choices) == 0 {
		code, message := complaint(answer)
		return reported(0, code, cmp.Or(message, "the answer holds no message"))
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

// openAIChunk is the little that is read of each event, of which a reply has hundreds.
type openAIChunk struct {
	Choices []struct {
		Delta struct {
			Content, Refusal string
			ToolCalls        []openai.ToolCall `json:"tool_calls"`
		} `json:"delta"`
		FinishReason openai.FinishReason `json:"finish_reason"`
	} `json:"choices"`
	Usage *openai.Usage    `json:"usage"`
	Error *json.RawMessage `json:"error"`
}

// readStream takes either a finish reason or [DONE] as proof that the reply is whole.
// It goes by lines, since some servers put no blank one between events.
func (openAI) readStream(stream io.Reader, out *draft) error {
	var finish openai.FinishReason
	var stray []byte // what follows the last event, where some servers put an error
	done := false
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		data, isData := bytes.CutPrefix(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), []byte("data:"))
		if data = bytes.TrimSpace(data); !isData || len(data) == 0 {
			if len(stray) < maxErrorBody && !bytes.HasPrefix(data, []byte(":")) {
				stray = append(stray, data...)
			}
			continue
		}
		stray = nil
		var chunk openAIChunk
		if done = string(data) == "[DONE]"; done || json.Unmarshal(data, &chunk) != nil {
			break
		}
		if chunk.Error != nil {
			code, message := complaint(data)
			return reported(0, code, message)
		}
		if len(chunk.Choices) > 0 {
			finish = cmp.Or(finish, chunk.Choices[0].FinishReason)
		}
		if err := chunk.writeTo(out); err != nil {
			return err
		}
	}
	switch code, message := complaint(stray); {
	case message != "":
		return reported(0, code, message)
	case finish != "":
		return openAIFinish(finish, out)
	case done:
		return out.endWithoutReason()
	}
	return errUnfinished()
}

func (c *openAIChunk) writeTo(out *draft) error {
	if c.Usage != nil {
		out.usage = openAIUsage(*c.Usage)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	delta := &c.Choices[0].Delta
	for _, piece := range delta.ToolCalls {
		if err := joinCall(piece, out); err != nil {
			return err
		}
	}
	return out.addText(delta.Content + delta.Refusal)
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
