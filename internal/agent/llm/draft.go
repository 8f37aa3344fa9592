package llm

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxReply = 1 << 20 // bytes of text and arguments
	maxState = 1 << 20 // bytes of reasoning to store; a model can go on without
	maxCalls = 128

	declined = "The model declined to answer."
)

// errDraftFull ends an attempt early. What came so far is a truncated reply.
var errDraftFull = errors.New("the reply has reached its bound")

// draft collects a reply, from a stream or all at once.
type draft struct {
	onText func(string)
	tools  []ToolSpec // on offer
	asked  []Message  // what it replies to
	text   answer
	calls  []*draftCall
	state  json.RawMessage
	size   int
	cut    bool
	usage  Usage
}

type draftCall struct {
	index     int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage // a provider's own, to be sent back
}

// write appends as much of s to b as the reply has room for.
func (d *draft) write(b *strings.Builder, s string) error {
	room := maxReply - d.size
	if len(s) > room {
		b.WriteString(strings.ToValidUTF8(s[:room], ""))
		d.size, d.cut = maxReply, true
		return errDraftFull
	}
	b.WriteString(s)
	d.size += len(s)
	return nil
}

func (d *draft) addText(s string) error {
	err := d.write(&d.text.raw, s)
	if s != "" && d.onText != nil && d.text.shown() != "" {
		d.onText(d.text.shown()) // shares the builder's bytes, so it costs nothing
	}
	return err
}

// newParagraph puts a blank line after any text so far.
func (d *draft) newParagraph() error {
	if d.text.raw.Len() == 0 {
		return nil
	}
	return d.write(&d.text.raw, "\n\n")
}

func (d *draft) addCall(index int, id, name, arguments string) error {
	if len(d.calls) == maxCalls {
		d.cut = true
		return errDraftFull
	}
	c := &draftCall{index: index, id: id, name: name}
	d.calls = append(d.calls, c)
	return d.write(&c.arguments, arguments)
}

// call returns the newest call with the index, or nil.
func (d *draft) call(index int) *draftCall {
	for _, c := range slices.Backward(d.calls) {
		if c.index == index {
			return c
		}
	}
	return nil
}

// endWithoutReason guesses whether a reply was cut short, where the server has not said why it ended.
func (d *draft) endWithoutReason() error {
	if d.size == 0 && len(d.calls) == 0 {
		return errUnfinished()
	}
	d.cut = slices.ContainsFunc(d.calls, func(c *draftCall) bool {
		arguments := c.arguments.String()
		return !blank(arguments) && !isObject(arguments)
	})
	return nil
}

// decline marks a reply that the provider's filter stopped.
func (d *draft) decline() error {
	d.cut = d.size > 0 || len(d.calls) > 0
	if d.text.raw.Len() > 0 {
		return nil
	}
	return d.addText(declined)
}

// takeCalls reads the calls that a model has written as text. It fails rather than guess, or show people the markup.
func (d *draft) takeCalls(text string) error {
	written := taggedCalls(text)
	if written == nil || len(written) > maxCalls {
		return &failure{kind: badCall, message: "the model wrote a tool call as text, and the server did not read it"}
	}
	for _, w := range written {
		c := &draftCall{name: w.Name}
		c.arguments.WriteString(w.arguments())
		d.calls = append(d.calls, c)
	}
	return nil
}

// reply returns the finished draft, which the model with the given id wrote.
func (d *draft) reply(model string) (Reply, error) {
	r := Reply{Text: d.text.whole(), Truncated: d.cut, Usage: d.usage}
	// A call in a file, a page or a forward must not run because the model was asked to repeat it.
	repeated := strings.HasPrefix(strings.TrimSpace(r.Text), callTag) && wasShown(d.asked, "tool_call")
	if text := r.Text; !repeated && looksLikeCall(text, d.tools) {
		if r.Text = ""; len(d.calls) == 0 && !d.cut {
			if err := d.takeCalls(text); err != nil {
				return Reply{}, err
			}
		}
	}
	if d.cut && blank(r.Text) && len(d.calls) == 0 {
		return Reply{}, &failure{kind: capped, message: "the model reached its output limit before it had an answer"}
	}
	if len(d.state) > maxState || !utf8.Valid(d.state) {
		d.state = nil
	}
	// Calls are marked as the model's own even with no state. The state of half a reply would be refused.
	if !d.cut && (d.state != nil || len(d.calls) > 0) {
		r.Reasoning = Reasoning{Model: model, State: d.state}
	}
	seen := map[string]bool{}
	for _, c := range d.calls {
		call := Call{ID: c.id, Name: c.name, Arguments: c.arguments.String(), Truncated: d.cut}
		if call.ID == "" || seen[call.ID] {
			call.ID = rand.Text()[:9] // a form that every server takes
		}
		seen[call.ID] = true
		if !d.cut && blank(call.Arguments) {
			call.Arguments = "{}" // how a stream calls a tool that takes nothing
		}
		r.Calls = append(r.Calls, call)
	}
	return r, nil
}
