package inbox

import (
	"cmp"
	"fmt"
	"slices"

	"gateway/channels"
	"gateway/internal/store"
)

// The chat commands that end the work in a conversation: /stop and /new.

func (o order) stop() (string, error) {
	turns, person, conversation := o.open, o.reach(), o.conversation.ID
	if len(turns) == 0 && o.Message.Thread == o.Message.ID { // on Slack, a message outside any thread starts its own
		all, err := o.tx.OpenTurnsInChat(o.policy.Channel.Name, o.Source.Chat)
		if err != nil {
			return "", err
		}
		turns = slices.DeleteFunc(all, func(t store.OpenTurn) bool { return t.Sender != o.asker.ID })
		person, conversation = o.asker.ID, 0
	}
	stopped, err := o.stopTurns(turns)
	if err != nil {
		return "", err
	}
	dropped, err := o.inbox.Outbox.DropUnsent(o.tx, o.policy.Channel.Name, o.Source.Chat, person, conversation)
	jobs, jobsErr := o.jobsGoingOn()
	reply := "Stopped."
	switch {
	case stopped > 1:
		reply = fmt.Sprintf("Stopped the work on %d messages.", stopped)
	case stopped+dropped == 0 && jobs != "":
		reply = "I have stopped nothing."
	case stopped+dropped == 0:
		reply = "Nothing of yours is running here."
	}
	if dropped > 0 {
		reply += fmt.Sprintf(" I have dropped what I had not yet sent (%d).", dropped)
	}
	return reply + jobs, cmp.Or(err, jobsErr)
}

func (o order) stopTurns(turns []store.OpenTurn) (stopped int, err error) {
	for _, t := range turns {
		if reach := o.reach(); reach != "" && t.Sender != reach {
			continue
		}
		stopped++
		if err := o.inbox.Broker.Stop(o.tx, t, o.asker.ID); err != nil {
			return 0, err
		}
	}
	return stopped, nil
}

// jobsGoingOn returns the lines that tell the sender of a plain /stop which of their jobs in this chat it has left alone.
func (o order) jobsGoingOn() (lines string, err error) {
	running, err := o.tx.Running()
	for _, r := range running {
		if s := r.Source; r.Job != 0 && s.Channel == o.Source.Channel && s.Chat == o.Source.Chat && s.From.ID == o.asker.ID {
			lines += fmt.Sprintf("\nYour job %s goes on. %s ends it.", channels.Span(r.Headline()), channels.Span(o.prefix()+"stop "+r.ID))
		}
	}
	return lines, err
}

// The answers to /new. A thread is read back only as far as one of them.
const (
	forgotAll       = "Starting afresh."
	forgotTheirPart = "I have forgotten your part of this conversation, but for what is in its shared summary. An approver can clear all of it."
)

func (o order) startAfresh() (string, error) {
	if _, err := o.stopTurns(o.open); err != nil {
		return "", err
	}
	left, err := o.tx.Forget(o.conversation.ID, o.reach())
	if left > 0 {
		return forgotTheirPart, err
	}
	return forgotAll, err
}
