package llm

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
)

const (
	maxReply = 1 << 20 // bytes of text and arguments
	maxCalls = 128

	declined = "The model declined to answer."
)

// errDraftFull ends an attempt early. What came so far is a truncated reply.
var errDraftFull = errors.New("the reply has reached its bound")

// draft collects a reply, from a stream or all at once.
type draft struct {
	onText func(string)
	text   strings.Builder
	calls  []*draftCall
	size   int
	cut    bool
	usage  Usage
}

type draftCall struct {
	index     int
	id, name  string
	arguments strings.Builder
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
	err := d.write(&d.text, s)
	if s != "" && d.onText != nil {
		d.onText(d.text.String()) // shares the builder's bytes, so it costs nothing
	}
	return err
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

// endWithoutReason judges a reply by its looks, where the server has not said why it ended.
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
	if d.text.Len() > 0 {
		return nil
	}
	return d.addText(declined)
}

func (d *draft) reply() Reply {
	r := Reply{Text: d.text.String(), Truncated: d.cut, Usage: d.usage}
	seen := map[string]bool{}
	for _, c := range d.calls {
		call := Call{ID: c.id, Name: c.name, Arguments: c.arguments.String(), Truncated: d.cut}
		if call.ID == "" || seen[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		seen[call.ID] = true
		if !d.cut && blank(call.Arguments) {
			call.Arguments = "{}" // how a stream calls a tool that takes nothing
		}
		r.Calls = append(r.Calls, call)
	}
	return r
}
