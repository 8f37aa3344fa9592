package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/sashabaranov/go-openai"

	"gateway/config"
)

// chat is OpenAI's chat completions API, which Ollama and most other servers speak too.
type chat struct{ model config.Model }

// chatChunk is a whole reply, or one event of a stream. It has only what is read, as a reply has hundreds.
type chatChunk struct {
	Choices []struct {
		Message, Delta *chatDelta
		FinishReason   openai.FinishReason `json:"finish_reason"`
		Error          *json.RawMessage
	}
	Usage *struct {
		Input   int `json:"prompt_tokens"`
		Output  int `json:"completion_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
	Error *json.RawMessage
}

type chatDelta struct {
	Content, Reasoning content
	Refusal            string
	Calls              []callPiece    `json:"tool_calls"`
	ReasoningContent   content        `json:"reasoning_content"`
	Details            []detailFields `json:"reasoning_details"`
	Extra              googleExtra    `json:"extra_content"`
}

type callPiece struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments arguments
	}
	Extra json.RawMessage `json:"extra_content"`
}

// content comes as a string, or as a list of parts.
type content struct{ text, thinking string }

type contentPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Thinking any    `json:"thinking,omitempty"`
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		textPart
		Thinking json.RawMessage
	}
	err := json.Unmarshal(data, &parts)
	var text, thinking strings.Builder
	for _, p := range parts {
		var inner []textPart
		_ = json.Unmarshal(p.Thinking, &inner) // thoughts in another form than Mistral's are not wanted back
		for _, thought := range inner {
			thinking.WriteString(thought.Text)
		}
		if p.Type == "" || p.Type == "text" || p.Type == "output_text" {
			text.WriteString(p.Text)
		}
	}
	c.text, c.thinking = text.String(), thinking.String()
	return err
}

// arguments should come as a string that holds JSON. Some servers send the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// chatReader writes chunks to a draft.
type chatReader struct {
	out      *draft
	thoughts thoughts
	finish   openai.FinishReason
}

func (chat) readWhole(answer []byte, out *draft) error {
	var whole chatChunk
	if err := json.Unmarshal(answer, &whole); err != nil {
		if said := readError(answer); said.message != "" {
			return said.failure(0)
		}
		return err
	}
	if len(whole.Choices) == 0 {
		said := readError(answer)
		said.message = cmp.Or(said.message, "the answer holds no message")
		return said.failure(0)
	}
	r := chatReader{out: out}
	if err := r.read(&whole); err != nil {
		return err
	}
	return r.end()
}

// readStream takes either a finish reason or [DONE] as proof that the reply is whole.
// It goes by lines, since some servers put no blank one between events.
func (chat) readStream(stream io.Reader, out *draft) error {
	r := chatReader{out: out}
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
		var chunk chatChunk
		if done = string(data) == "[DONE]"; done {
			break
		} else if json.Unmarshal(data, &chunk) != nil {
			stray = data
			break
		}
		if err := r.read(&chunk); err != nil {
			return err
		}
	}
	switch said := readError(stray); {
	case said.message != "":
		return said.failure(0)
	case r.finish == "" && !done:
		return errUnfinished()
	case r.finish == "":
		if err := out.endWithoutReason(); err != nil {
			return err
		}
	}
	return r.end()
}

func (r *chatReader) read(c *chatChunk) error {
	if u := c.Usage; u != nil {
		r.out.usage = Usage{Input: u.Input, Output: u.Output, Cached: u.Details.Cached}
	}
	// OpenRouter reports the output cap as an error too, after the finish reason.
	if c.Error != nil && r.finish != openai.FinishReasonLength {
		return readError(*c.Error).failure(0)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := &c.Choices[0]
	if choice.Error != nil {
		return readError(*choice.Error).failure(0)
	}
	r.finish = cmp.Or(r.finish, choice.FinishReason)
	delta := cmp.Or(choice.Delta, choice.Message)
	if delta == nil {
		return nil
	}
	r.thoughts.add(delta)
	for i, piece := range delta.Calls {
		if delta == choice.Message {
			piece.Index = &i // each is a whole call, however it is numbered
		}
		if err := joinCall(piece, r.out); err != nil {
			return err
		}
	}
	return r.out.addText(delta.Content.text + delta.Refusal)
}

// joinCall adds a piece of a streamed call. Servers may leave out the index,
// start it at 1 or give all calls the same, so a name with a new id also
// starts a call, and so does a name with no id after whole arguments.
func joinCall(piece callPiece, out *draft) error {
	index := -1
	if piece.Index != nil {
		index = *piece.Index
	}
	c, name, arguments := out.call(index), piece.Function.Name, string(piece.Function.Arguments)
	if c == nil || name != "" && c.name != "" && c.isFollowedBy(piece.ID, arguments) {
		if err := out.addCall(index, piece.ID, name, ""); err != nil {
			return err
		}
		c = out.call(index)
	}
	c.id, c.name = cmp.Or(c.id, piece.ID), cmp.Or(c.name, name)
	if !absent(piece.Extra) {
		c.extra = piece.Extra
	}
	return out.write(&c.arguments, arguments)
}

// isFollowedBy reports whether a piece that has a name is another call than c.
func (c *draftCall) isFollowedBy(id, arguments string) bool {
	if id != "" {
		return id != c.id
	}
	return c.index < 0 || isObject(arguments) && isObject(c.arguments.String())
}

func (r *chatReader) end() error {
	r.out.state = r.thoughts.state(r.out.calls)
	switch r.finish {
	case openai.FinishReasonLength, "model_length":
		r.out.cut = true
	case openai.FinishReasonContentFilter:
		return r.out.decline()
	case "error", "abort", "insufficient_system_resource":
		return &failure{kind: unavailable, message: "the server gave up in mid-answer"}
	case "model_context_window_exceeded":
		return errNoRoom()
	}
	if strings.Contains(strings.ToLower(string(r.finish)), "malformed_function_call") { // Gemini
		return &failure{kind: badCall, message: "the model wrote a tool call that the server could not read"}
	}
	return nil
}
