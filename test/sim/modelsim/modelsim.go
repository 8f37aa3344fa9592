// Package modelsim stands in for a model provider, on loopback.
//
// Begin with [Start]. The server speaks OpenAI's chat completions and Responses
// and Anthropic's messages, streamed or not. It answers 400 to a request that
// the strictest provider would refuse. A [Handler] decides the rest, in terms
// that belong to no one API.
package modelsim

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Handler plays the model. It is called concurrently, and ctx ends when the
// client hangs up.
type Handler func(ctx context.Context, r Request) Reply

// API names a wire format.
type API string

// The wire formats.
const (
	OpenAI    API = "openai" // chat completions
	Responses API = "responses"
	Anthropic API = "anthropic"
)

// The roles of a [Message].
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Request is what a client asked.
type Request struct {
	API         API
	Model       string
	Key         string
	System      string
	Messages    []Message
	Tools       []ToolSpec
	Seed        *int
	Temperature *float64
	Effort      string
	MaxTokens   int
	Stream      bool
	Body        []byte // as sent

	streamUsage bool
	encrypt     bool // reasoning is asked for
	reasoner    Reasoner
}

// Last returns the newest message. A request that reaches a handler has one.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// HasTool reports whether the model was offered the tool.
func (r Request) HasTool(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t ToolSpec) bool { return t.Name == name })
}

// Contains reports whether the instructions, a message or a call holds text.
func (r Request) Contains(text string) bool {
	return strings.Contains(r.System, text) || slices.ContainsFunc(r.Messages, func(m Message) bool {
		return strings.Contains(m.Text, text) ||
			slices.ContainsFunc(m.Calls, func(c Call) bool { return strings.Contains(c.Arguments, text) })
	})
}

// Message is one entry of the conversation.
type Message struct {
	Role   string
	Text   string
	Stamp  string // the gateway's note of who asks and when, which is cut off the end of Text
	Images []Image
	Calls  []Call
	CallID string
	// Thought is the reasoning that came back with an assistant's message.
	Thought string
}

var stamp = regexp.MustCompile(`\n\n\[From [^\n]*\]`)

// liftStamps lets a handler see each question as it was typed.
func (r *Request) liftStamps() {
	for i, m := range r.Messages {
		if m.Role == User {
			r.Messages[i].Stamp, r.Messages[i].Text = strings.TrimSpace(stamp.FindString(m.Text)), stamp.ReplaceAllString(m.Text, "")
		}
	}
}

// Image is a picture in a user's message.
type Image struct {
	MIME string
	Data []byte
}

// ToolSpec is a tool on offer.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

// Call is a use of a tool. In a reply, an empty ID is filled in, and Arguments
// goes out as it is, valid or not; only Anthropic's unstreamed form cannot
// hold broken JSON, and gets {} instead.
type Call struct {
	ID, Name, Arguments string
}

// Reply is what the model does. The zero value is null content and no call.
type Reply struct {
	Text   string
	Chunks []Chunk // follow Text; a client that does not stream waits for them all
	Calls  []Call
	// Truncated says that the reply reached the output cap.
	Truncated bool
	// Finish, if set, is sent as the finish or stop reason.
	Finish string
	Usage  Usage // estimated from the sizes when zero

	Error *Error // sent instead of all the above
	Break Break  // how the reply fails after its text and calls

	thought string
}

// Chunk is one event of a stream.
type Chunk struct {
	Gate <-chan struct{} // if set, is received from first
	Text string
}

// Usage counts tokens. Cached is a part of Input.
type Usage struct {
	Input, Output, Cached int
}

// Error is an HTTP error.
type Error struct {
	Status     int
	Code       string
	Message    string
	RetryAfter time.Duration
}

// Break is a way to fail after HTTP 200. Without a stream, each drops the connection.
type Break int

// The ways to fail.
const (
	DropConnection Break = iota + 1
	EndEarly             // the stream ends cleanly, but with no finish reason
	ErrorEvent           // the stream reports an overload
)

// Default answers a tool's result with "result: " and its text. If the user's
// message has the word "run", it runs the rest of that line: with `exec` where
// that is the only shell on offer, else with `execute_command`. It answers all
// else with "echo: " and the text.
func Default(_ context.Context, r Request) Reply {
	last := r.Last()
	if last.Role == Tool {
		return Reply{Text: "result: " + last.Text}
	}
	command := commandIn(last.Text)
	if command == "" {
		return Reply{Text: "echo: " + last.Text}
	}
	reply := Run(command)
	if r.HasTool("exec") && !r.HasTool("execute_command") {
		reply.Calls[0].Name = "exec"
	}
	return reply
}

func commandIn(text string) string {
	for {
		before, after, found := strings.Cut(text, "run ")
		if !found {
			return ""
		}
		if before == "" || !isWordByte(before[len(before)-1]) {
			line, _, _ := strings.Cut(after, "\n")
			return strings.TrimSpace(line)
		}
		text = after
	}
}

// Run returns a reply that calls execute_command once for each command.
func Run(commands ...string) Reply {
	var reply Reply
	for _, command := range commands {
		reply.Calls = append(reply.Calls, Call{Name: "execute_command", Arguments: string(encode(object{"command": command}))})
	}
	return reply
}

// Fail returns a reply that is an HTTP error.
func Fail(status int, message string) Reply {
	return Reply{Error: &Error{Status: status, Message: message}}
}

// ContextFull returns the error with which api refuses a request that is too long.
func ContextFull(api API) Reply {
	if api == Anthropic {
		return Fail(400, "prompt is too long")
	}
	reply := Fail(400, "Your messages have more tokens than this model takes.")
	reply.Error.Code = "context_length_exceeded"
	return reply
}
