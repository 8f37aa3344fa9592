// Package llm speaks to model APIs.
//
// Start at [New]. A [Client] retries what is worth retrying, moves on to
// fallback models, and never returns a tool call from a reply that was cut
// short as if it were whole. What goes into a request is for package agent.
//
// Three APIs are spoken, each in the files of its name: chat, responses and
// anthropic. All get the same form of history (history.go). What particular
// providers need beyond that is in quirks.go.
package llm

import (
	"context"
	"encoding/json"
	"errors"
)

// Client completes conversations. It is safe for concurrent use.
type Client interface {
	Complete(ctx context.Context, r Request) (Reply, error)
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role   Role
	Text   string
	Images []Image // of a User message
	Calls  []Call  // of an Assistant message
	CallID string  // of a Tool message

	Reasoning Reasoning // of an Assistant message
}

// Reasoning is what a model needs back to carry on from its own message, such as signed or encrypted thoughts.
// Store it with that message, and show it to nobody. A [Client] sends it only to the model that made it.
type Reasoning struct {
	Model string          `json:"model"`
	State json.RawMessage `json:"state,omitempty"`
}

// Call is a model's request to use a tool.
type Call struct {
	ID   string `json:"id"` // never empty, and unique in its reply
	Name string `json:"name"`
	// Arguments is perhaps not JSON. If it is, plain slips in its types are repaired, but nothing is checked.
	Arguments string `json:"arguments"`
	// Truncated marks a call from a reply that was cut short. It must not run.
	Truncated bool `json:"truncated,omitempty"`
}

// ToolSpec describes a tool to the model.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request is one call to a model.
type Request struct {
	System      string
	Messages    []Message
	Tools       []ToolSpec
	Temperature *float64
	Seed        *int
	// OnText, if set, is given all the reply's text so far as it grows. After
	// a retry the text starts again.
	OnText func(string)
}

// Reply is the model's answer. It may be empty.
type Reply struct {
	Text      string
	Calls     []Call
	Reasoning Reasoning
	Truncated bool // it reached the output cap
	Usage     Usage
	// EffortRefused says that the model does not take its reasoning_effort, and was asked without.
	EffortRefused bool
}

// Usage counts tokens.
type Usage struct {
	Input, Output int
	Cached        int // the part of Input that the provider's prompt cache served
}

var (
	// ErrContextFull reports that the request is longer than the model takes.
	ErrContextFull = errors.New("the conversation is too long for the model")
	// ErrNoModel reports that no model has the key that it needs.
	ErrNoModel = errors.New("no model is set up")
)
