package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// The chat commands for running work: /jobs, /tail ID and /stop ID.

const tailShown = 3000 // bytes

func (o order) jobs() (string, error) {
	running, err := o.tx.Running()
	if err != nil {
		return "", err
	}
	var here, elsewhere []string
	for _, r := range running {
		if !o.policy.MayWatch(&r, o.asker.Person) {
			continue
		}
		line := fmt.Sprintf("- %s %s for %s, asked %s ago", channels.Span(r.ID), channels.Span(r.Headline()),
			channels.Escape(r.Source.From.Called()), approval.Duration(time.Since(r.Created).Round(time.Second)))
		if o.mayShow(&r) {
			here = append(here, line)
		} else {
			elsewhere = append(elsewhere, line)
		}
	}
	if here == nil && elsewhere == nil {
		return "Nothing that you may see is running.", nil
	}
	help := fmt.Sprintf("\n\n`%[1]stail ID` shows one's output, and `%[1]sstop ID` ends it.", o.prefix())
	if elsewhere == nil {
		return strings.Join(here, "\n") + help, nil
	}
	note, err := o.sayPrivately(strings.Join(elsewhere, "\n") + help)
	return strings.TrimSpace(strings.Join(here, "\n") + "\n\n" + note), err
}

// mayShow reports whether this chat is r's own, or one that only the sender reads.
func (o order) mayShow(r *approval.Request) bool {
	return o.Source.Direct() || o.Source.Chat == r.Source.Chat
}

// sayPrivately sends what belongs to another chat to the sender alone, and returns a note of that.
func (o order) sayPrivately(markdown string) (string, error) {
	to := outbox.To(approval.Source{From: o.Source.From, Channel: o.Source.Channel, Chat: o.asker.ID, ChatKind: channels.DM}, 0)
	return "What belongs to another chat is in your direct messages.", o.inbox.Outbox.Say(o.tx, to, markdown)
}

// aboutRequest answers a command that names a request, to someone who may watch it.
func (o order) aboutRequest(answer func(*approval.Request) (string, error)) (string, error) {
	r, err := o.tx.Request(typedID(o.command.text))
	if errors.Is(err, store.ErrNotFound) || err == nil && !o.policy.MayWatch(&r, o.asker.Person) {
		return fmt.Sprintf("You have no command or job with that id. `%sjobs` lists them.", o.prefix()), nil
	} else if err != nil {
		return "", err
	}
	text, err := answer(&r)
	if err != nil || o.mayShow(&r) {
		return text, err
	}
	return o.sayPrivately(text)
}

func (o order) tail(r *approval.Request) (string, error) {
	output, err := broker.Output(o.tx.Reader, r)
	if over := len(output) - tailShown; over > 0 {
		output = "…" + strings.ToValidUTF8(output[over:], "")
	}
	output = cmp.Or(strings.TrimRight(output, "\n"), "(no output so far)")
	return r.LogLine(func(id string) string { return id }) + "\n" + channels.Code(output), err
}

func (o order) stopRunning(r *approval.Request) (string, error) {
	err := o.inbox.Broker.StopRunning(o.tx, r, o.asker.Person)
	if errors.Is(err, broker.ErrNotRunning) {
		return channels.Span(r.Headline()) + " is not running.", nil
	}
	return "Stopping " + channels.Span(r.Headline()) + ".", err
}
