// Package console is the chat in the gateway's own web console.
//
// Start at [Adapter]. Its platform is a [History] that every replica can read:
// sending appends to it, and the page shows it. Whoever is logged in to the
// console speaks as the operator, through [Adapter.Post] and [Adapter.Press].
package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"

	"gateway/channels"
	"gateway/config"
)

const (
	maxCommand = 1 << 20 // a page has room for any command
	maxUpload  = 20 << 20
)

// ErrGone is what a [History] reports for a message that it no longer has.
var ErrGone = errors.New("the message is no longer in the history")

// History keeps the conversation across restarts. A body is an [Entry] as JSON.
type History interface {
	Append(ctx context.Context, body string, file *channels.File) (id int64, err error)
	Replace(ctx context.Context, id int64, body string) error
}

// Entry is one message as the page shows it. Exactly one of Typed, HTML, Card and File is set.
type Entry struct {
	Typed  string `json:"typed,omitempty"`  // by the operator; plain text
	Unsent bool   `json:"unsent,omitempty"` // it was typed, and the gateway could not take it

	HTML string         `json:"html,omitempty"` // from [Adapter.Format], so safe to show
	Card *channels.Card `json:"card,omitempty"`
	File string         `json:"file,omitempty"` // its name
}

// Adapter implements [channels.Adapter] and [channels.Editor].
type Adapter struct{ history History }

// New returns an adapter that writes to history.
func New(history History) *Adapter { return &Adapter{history} }

// Run has no connection to keep, since messages come through [Adapter.Post].
func (*Adapter) Run(ctx context.Context, r channels.Receiver) error {
	r.Connected("")
	<-ctx.Done()
	return ctx.Err()
}

// Limits implements [channels.Adapter].
func (*Adapter) Limits() channels.Limits {
	return channels.Limits{CardCommand: maxCommand, Upload: maxUpload}
}

// Send implements [channels.Adapter]. The console has one chat, whatever the address.
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	id, err := a.history.Append(ctx, entryOf(m).encode(), m.File)
	return channels.Posted{Chat: config.Operator, ID: strconv.FormatInt(id, 10)}, err
}

// Edit implements [channels.Editor].
func (a *Adapter) Edit(ctx context.Context, at channels.Posted, m channels.Outgoing) error {
	id, _ := strconv.ParseInt(at.ID, 10, 64) // no message has the id zero
	err := a.history.Replace(ctx, id, entryOf(m).encode())
	if errors.Is(err, ErrGone) {
		return &channels.Error{Err: err, Final: true}
	}
	return err
}

// Post hands what the operator typed to r. It is shown first, so that the answer comes below it.
func (a *Adapter) Post(ctx context.Context, r channels.Receiver, text string) error {
	id, err := a.history.Append(ctx, Entry{Typed: text}.encode(), nil)
	if err != nil {
		return err
	}
	err = r.Receive(ctx, channels.Message{
		Key: rand.Text(), Address: channels.Address{Chat: config.Operator}, Kind: channels.DM,
		Sender: channels.Sender{ID: config.Operator}, Text: text, Addressed: true,
	})
	if err != nil {
		return errors.Join(err, a.history.Replace(ctx, id, Entry{Typed: text, Unsent: true}.encode()))
	}
	return nil
}

// Press hands the operator's click on a card to r.
func (*Adapter) Press(ctx context.Context, r channels.Receiver, requestID string, choice channels.Choice) (channels.PressResult, error) {
	return r.Press(ctx, channels.Press{RequestID: requestID, Choice: choice, Sender: channels.Sender{ID: config.Operator}, Chat: config.Operator, Kind: channels.DM})
}

func entryOf(m channels.Outgoing) Entry {
	switch {
	case m.Text != nil:
		return Entry{HTML: m.Text.Markup}
	case m.File != nil:
		return Entry{File: m.File.Name}
	}
	return Entry{Card: m.Card}
}

func (e Entry) encode() string {
	body, _ := json.Marshal(e) // it holds only strings and booleans
	return string(body)
}
