package llm

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/sashabaranov/go-openai"
	"github.com/tmaxmax/go-sse"

	"gateway/config"
)

// responses is OpenAI's Responses API.
type responses struct{ model config.Model }

// response is the part of the library's type that is read. That one leaves the output untyped.
type response struct {
	Status            openai.ResponseStatus
	Error             *json.RawMessage
	IncompleteDetails openai.ResponseIncompleteDetails `json:"incomplete_details"`
	Output            []outputItem
	Usage             openai.ResponseUsage
}

type outputItem struct {
	Type, ID, Name, Phase string
	CallID                string `json:"call_id"`
	Arguments             arguments
	Content               []openai.ResponseOutputContent
	Summary               []openai.ResponseSummaryPart
	Encrypted             string `json:"encrypted_content"`
}

// reasoningItem is a thought as the API takes it back.
type reasoningItem struct {
	Type      string                         `json:"type"`
	ID        string                         `json:"id,omitempty"`
	Summary   []openai.ResponseSummaryPart   `json:"summary"`
	Content   []openai.ResponseOutputContent `json:"content,omitempty"`
	Encrypted string                         `json:"encrypted_content,omitempty"`
}

type responseEvent struct {
	Type     openai.ResponseStreamEventType
	Delta    string
	Item     outputItem
	Response response
	Error    *json.RawMessage
}

func (responses) readWhole(answer []byte, out *draft) error {
	var r response
	if err := json.Unmarshal(answer, &r); err != nil {
		return err
	}
	return r.writeTo(out)
}

// readStream shows the text as it comes, and takes all else from the last event, which repeats the whole reply.
func (responses) readStream(stream io.Reader, out *draft) error {
	var done []outputItem
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxStreamBody}) {
		if err != nil {
			return err
		}
		var e responseEvent
		switch {
		case event.Data == "":
		case json.Unmarshal([]byte(event.Data), &e) != nil:
			return errUnfinished()
		case e.Type == openai.ResponseStreamEventError, e.Error != nil:
			return readError([]byte(event.Data)).failure(0)
		case e.Type == openai.ResponseStreamEventOutputTextDelta, e.Type == openai.ResponseStreamEventRefusalDelta:
			err = out.addText(e.Delta)
		case e.Type == openai.ResponseStreamEventOutputItemAdded && e.Item.Type == "message":
			err = out.newParagraph()
		case e.Type == openai.ResponseStreamEventOutputItemDone:
			done = append(done, e.Item)
		case e.Type == openai.ResponseStreamEventCompleted, e.Type == openai.ResponseStreamEventIncomplete,
			e.Type == openai.ResponseStreamEventFailed:
			if len(e.Response.Output) == 0 { // some proxies do not repeat it
				e.Response.Output = done
			}
			return e.Response.writeTo(out)
		}
		if err != nil {
			return err
		}
	}
	return errUnfinished()
}

func (r *response) writeTo(out *draft) error {
	if r.Error != nil {
		return readError(*r.Error).failure(0)
	}
	switch r.Status {
	case openai.ResponseStatusCompleted, openai.ResponseStatusIncomplete:
	case openai.ResponseStatusQueued, openai.ResponseStatusInProgress, openai.ResponseStatusFailed,
		openai.ResponseStatusCancelling, openai.ResponseStatusCancelled:
		return errUnfinished()
	default: // a compatible server's own word, or none
		if len(r.Output) == 0 {
			return errUnfinished()
		}
	}
	out.usage = Usage{Input: r.Usage.InputTokens, Output: r.Usage.OutputTokens}
	if details := r.Usage.InputTokensDetails; details != nil {
		out.usage.Cached = details.CachedTokens
	}
	streamed := out.size > 0
	for i, item := range r.Output {
		var err error
		if item.Type == "function_call" {
			err = out.addCall(i, item.CallID, item.Name, string(item.Arguments))
		} else if item.Type == "message" && !streamed {
			err = item.writeText(out)
		}
		if err != nil {
			return err
		}
	}
	out.state = outlineOf(r.Output)
	if r.IncompleteDetails.Reason == "content_filter" {
		return out.decline()
	}
	out.cut = r.Status == openai.ResponseStatusIncomplete
	return nil
}

func (item *outputItem) writeText(out *draft) error {
	err := out.newParagraph()
	for i := 0; err == nil && i < len(item.Content); i++ {
		err = out.addText(item.Content[i].Text + item.Content[i].Refusal)
	}
	return err
}

// outlineOf returns the state to keep of a reply, if any.
func outlineOf(items []outputItem) json.RawMessage {
	var parts outline
	for _, item := range items {
		switch {
		case item.Type == "message", item.Type == "function_call":
			parts = append(parts, part{IsCall: item.Type == "function_call", ID: item.ID, Phase: item.Phase})
		case item.Type == "reasoning" && (item.Encrypted != "" || len(item.Content) > 0): // an id alone leads nowhere
			summary := append([]openai.ResponseSummaryPart{}, item.Summary...) // never null
			parts = append(parts, part{Thought: encode(reasoningItem{item.Type, item.ID, summary, item.Content, item.Encrypted})})
		}
	}
	if !parts.hasThoughts() {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.Phase != "" }) {
			return nil
		}
		for i := range parts {
			parts[i].ID = "" // an item with its id is refused without the thought that led to it
		}
	}
	return encode(parts)
}
