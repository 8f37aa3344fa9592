package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// Question is what a turn answers: a person's message, a schedule's firing, a hook's event, a job or its end.
type Question struct {
	Source  approval.Source  // without its agent, which each config picks afresh
	Text    string           // may hold secrets, if the operator wrote it
	Message channels.Message // zero unless it came from chat
	Asked   time.Time        // when it was sent or received, whichever is earlier
	Thread  Thread           // what was said before it, if that has been read

	Job   *Job // set for the turn that runs one
	Woken bool // Text is the report of a job that has ended

	command chatCommand
	given   func(*config.Channel) (llm.Call, error) // set if it is a call that nobody typed
}

// sourceOf says who wrote a message, and where.
func sourceOf(channel string, m channels.Message) approval.Source {
	return approval.Source{
		From: approval.Person{Via: approval.ViaChat, ID: m.Sender.ID, Name: m.Sender.Name}, Channel: channel,
		Chat: m.Chat, ChatName: m.ChatName, ChatKind: m.Kind, Within: m.Parent, Thread: m.Thread, ReplyTo: m.ID,
	}
}

// Read returns the question of a stored turn, as a generation understands it.
func Read(g *generation.Generation, row store.Turn) (q Question, err error) {
	switch row.Via {
	case approval.ViaChat:
		q, err = readChat(g, row)
	case approval.ViaHook:
		q, err = readHookTurn(row)
	case broker.ViaRepeat:
		q, err = readRepeat(row)
	case viaJob:
		q, err = readJob(g, row)
	case viaJobEnd:
		q, err = readJobEnd(row)
	default:
		q, err = readFiring(g, row)
	}
	q.Asked = row.Received
	if sent := q.Message.Sent; !sent.IsZero() && sent.Before(q.Asked) {
		q.Asked = sent
	}
	return q, err
}

func readChat(g *generation.Generation, row store.Turn) (Question, error) {
	m, err := readMessage(row.Message)
	q := Question{Source: sourceOf(row.Channel, m), Text: m.Body(), Message: m}
	if ch := g.Channel(row.Channel); ch != nil {
		q.command = parseCommand(m.Text, ch)
	}
	if q.command.queues {
		q.Text = m.Text
	}
	return q, err
}

func readMessage(stored string) (channels.Message, error) {
	var m struct {
		channels.Message
		Quote string `json:"quote"` // as 0.1.0 stored it
	}
	err := json.Unmarshal([]byte(stored), &m)
	if m.Quote != "" {
		m.Quotes = []channels.Quote{{Text: m.Quote}}
	}
	return m.Message, err
}

// readRepeat returns the question of a turn that raises a timed-out card again.
func readRepeat(row store.Turn) (Question, error) {
	var r broker.Repeat
	err := json.Unmarshal([]byte(row.Message), &r)
	return Question{
		Source: r.Source, Text: "[Nobody answered in time, and a person has had this asked again.]",
		given: func(*config.Channel) (llm.Call, error) { return llm.Call{Name: r.Tool, Arguments: r.Arguments}, nil },
	}, err
}

// Mistyped is why a chat command cannot be run, in Markdown for its sender.
type Mistyped string

func (m Mistyped) Error() string { return string(m) }

// ErrShellOff reports a /run on a channel without allow_shell.
var ErrShellOff = errors.New("the shell is off")

// Call returns the tool call that /run or a named command stands for, or nil for a question to the model.
func (q Question) Call(ch *config.Channel, turn int64) (*llm.Call, error) {
	if q.given != nil {
		call, err := q.given(ch)
		call.ID = fmt.Sprintf("typed_%d", turn)
		return &call, err
	}
	if !q.command.queues {
		return nil, nil
	}
	if q.Message.Pieced || q.Message.Break != "" { // the rest may be late
		return nil, Mistyped("Your app may have split that into several messages, so I cannot tell what you typed, " +
			"and have not run it. Send a long script as a file.")
	}
	if q.Message.Restyled {
		return nil, Mistyped("Part of that is formatted, so your app may have taken marks such as `__` or `||` out of it, " +
			"and I have not run it. Send it again in a code block.")
	}
	text := q.command.unwrapped().Command
	if r, plain, found := channels.Lookalike(text); found && q.Source.From.Via == approval.ViaChat {
		return nil, Mistyped(fmt.Sprintf("That has %s (%U) where a shell expects %s, probably put there by your app, so I have not run it. "+
			"Type it again, in a code block if need be.", channels.Span(channels.Visible(string(r))), r, plain))
	}
	call, err := q.command.call(ch, fmt.Sprintf("typed_%d", turn))
	if err == nil && q.command.name == "run" && !ch.Shell.Allow {
		err = ErrShellOff
	}
	return &call, err
}
