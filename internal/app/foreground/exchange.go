package foreground

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"gateway/channels"
	"gateway/channels/terminal"
	"gateway/config"
	"gateway/internal/app/workflow"
	"gateway/internal/turn"
)

// denial is a [workflow.ErrDenied] in words of its own.
type denial string

func (d denial) Error() string      { return string(d) }
func (denial) Is(target error) bool { return target == workflow.ErrDenied }

// exchange is one question, and all that is sent until it has been answered.
type exchange struct {
	*Host
	question workflow.Question
	lasting  context.Context // outlives an interruption

	ends    chan turn.Ended
	pending int      // messages that have not ended: the question, and any /stop
	late    []string // taken after the turn had ended, so perhaps its reply
	remedy  string   // set if there was nobody to ask
}

// Ask has an agent answer, and shows the answer. The end of ctx is /stop.
func (h *Host) Ask(ctx context.Context, q workflow.Question) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	x := &exchange{Host: h, question: q, lasting: context.WithoutCancel(ctx), ends: make(chan turn.Ended, 2)}
	h.terminal.Begin(q.Prompt)
	end, err := x.converse(ctx)
	if err != nil {
		return "", err
	}
	reply := h.core.Mask.Mask(end.Reply)
	if n := len(x.late); n > 0 && x.late[n-1] == reply {
		x.late = x.late[:n-1]
	}
	for _, text := range x.late {
		h.terminal.Aside(text)
	}

	switch end.Outcome {
	case turn.Answered:
		return h.terminal.Answer(reply, q.Intermediate), h.terminal.Err()
	case turn.Denied:
		return "", denial(terminal.Plain(reply) + x.remedy)
	case turn.Stopped:
		h.terminal.Aside(reply)
		return "", context.Canceled
	}
	return "", errors.New(terminal.Plain(reply))
}

// converse returns once the turn has ended and the outbox is empty.
func (x *exchange) converse(ctx context.Context) (end turn.Ended, err error) {
	// A card that times out ends its turn, and must end the prompt with it.
	prompting, stopPrompting := context.WithCancel(ctx)
	defer stopPrompting()
	key, err := x.say(x.question.Prompt, stopPrompting)
	if err != nil {
		return end, err
	}
	interrupted, flushed := ctx.Done(), make(chan struct{})
	for stopping := false; err == nil; {
		select {
		case m := <-x.terminal.Sent():
			if !stopping {
				err = x.show(prompting, m)
			}
		case <-interrupted:
			interrupted, stopping = nil, true
			_, err = x.say("/stop", func() {})
		case e := <-x.ends:
			if e.Key == key {
				end, interrupted = e, nil
			}
			if x.pending--; x.pending == 0 {
				x.running.Go(func() { x.flush(flushed) })
			}
		case <-flushed:
			return end, nil
		}
	}
	return end, err
}

// say hands the engine a message, and returns its key.
func (x *exchange) say(text string, ended func()) (string, error) {
	x.asked, x.pending = x.asked+1, x.pending+1
	key := strconv.Itoa(x.asked)
	x.awaited.Store(key, func(e turn.Ended) {
		x.ends <- e
		ended()
	})
	return key, x.core.Inbox.Receive(x.lasting, x.channel.Name, channels.Message{
		Key: key, ID: key, Kind: channels.DM, Sender: channels.Sender{ID: config.Operator}, Text: text,
		Address: channels.Address{Chat: config.Operator, Thread: x.question.Conversation},
		Parent:  agentPlace(cmp.Or(x.question.Agent, x.agent)),
	})
}

// flush goes round again if the outbox had not yet begun to serve.
func (x *exchange) flush(done chan<- struct{}) {
	defer close(done)
	for {
		x.core.Outbox.Flush(x.lasting)
		if chats, err := x.core.Store.Read(x.lasting).WaitingChats(x.channel.Name); err != nil || len(chats) == 0 {
			return
		}
	}
}

func (x *exchange) show(ctx context.Context, m channels.Outgoing) error {
	if m.Card != nil {
		return x.decide(ctx, *m.Card)
	}
	// A reply is stored with the end of its turn, so what comes before that is something else.
	open, err := x.core.Store.Read(x.lasting).OpenTurnsInChat(x.channel.Name, config.Operator)
	if len(open) > 0 {
		x.terminal.Aside(m.Text.Markup)
	} else {
		x.late = append(x.late, m.Text.Markup)
	}
	return err
}

func (x *exchange) decide(ctx context.Context, card channels.Card) error {
	choice, err := x.askWhilePending(ctx, card)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) { // the turn has ended, or is about to be stopped
		return nil
	}
	if err != nil && x.isForHost(x.lasting, card.RequestID) {
		x.nobodyForHost(x.lasting, card.RequestID, err)
		return nil
	}
	if err != nil {
		x.remedy = " Nobody could be asked: " + err.Error() + ". " + x.remedyFor(card)
	}
	_, err = x.core.Inbox.Press(x.lasting, x.channel.Name, channels.Press{
		RequestID: card.RequestID, Choice: choice, Sender: channels.Sender{ID: config.Operator}, Chat: config.Operator, Kind: channels.DM,
	})
	return err
}

func (x *exchange) remedyFor(card channels.Card) string {
	r, _ := x.core.Store.Read(x.lasting).Request(card.RequestID) // without it, the advice is the general one
	switch {
	case len(r.Target.Servers) > 0:
		return "Run this in a terminal, since a command for a server is never auto-approved."
	case slices.Contains(card.Buttons, channels.ApproveHour):
		return "Run this in a terminal, add a rule under permissions.allow, or pass --dangerously-skip-approval."
	case r.Action.Script != "":
		return "Run this in a terminal, since " + r.Why + "."
	}
	return "Run this in a terminal, or pass --dangerously-skip-approval."
}
