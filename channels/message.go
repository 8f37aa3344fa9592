package channels

import "time"

// ChatKind tells a one-to-one chat from the others.
type ChatKind string

// The kinds of chat, as routes name them.
const (
	DM      ChatKind = "dm"
	Group   ChatKind = "group"
	Channel ChatKind = "channel"
)

// Address is where a message goes. Chat may be a user's id, which means that
// person's direct messages.
type Address struct {
	Chat   string `json:"chat"`
	Thread string `json:"thread,omitempty"`
}

// Sender is who wrote or pressed.
type Sender struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Bot is set for programs, and for anyone whose id proves nothing.
	Bot bool `json:"bot,omitempty"`
}

// Message is something that a person wrote.
type Message struct {
	// Key is the same for every delivery of this message, and unique in the channel.
	Key string `json:"key"`
	// ID is what an answer refers to, as [Outgoing.ReplyTo].
	ID string `json:"id,omitempty"`
	// Address is where answers go. With the agent, it names the conversation.
	Address
	Kind     ChatKind `json:"kind"`
	ChatName string   `json:"chat_name,omitempty"`
	// Parent is the chat that holds this one, where a thread is a chat of its own.
	Parent string `json:"parent,omitempty"`
	Sender Sender `json:"sender"`
	// Sent is the platform's time for it, or zero if there is none.
	Sent time.Time `json:"sent,omitzero"`

	// Text is what was typed, less the platform's escaping and the bot's mention.
	Text string `json:"text"`
	// Restyled is set when the sender's app may have turned typed marks into
	// formatting and dropped them, so that Text must not run as a command.
	Restyled bool `json:"restyled,omitempty"`
	// Addressed is set when the bot was mentioned or replied to.
	Addressed bool `json:"addressed,omitempty"`
	// FollowUp is set in a thread when nobody else is mentioned. The message
	// is then for the bot if its sender has spoken with the bot there.
	FollowUp    bool         `json:"follow_up,omitempty"`
	Quote       string       `json:"quote,omitempty"` // the text that it replies to
	Attachments []Attachment `json:"attachments,omitempty"`
}

// AsForwarded moves the text of m into its quote. Someone else wrote those
// words, so they must not run as the sender's command.
func (m Message) AsForwarded() Message {
	m.Text, m.Quote, m.Addressed = "(forwarded message)", m.Text, false
	return m
}

// Attachment is a file that a [Downloader] can fetch.
type Attachment struct {
	Name string `json:"name"` // as the sender gave it, so not to be trusted
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"` // zero when unknown
	Ref  string `json:"ref"`            // the adapter's own; holds no secret
}

// Outgoing is one message. Exactly one of Text, Card and File is set.
type Outgoing struct {
	To      Address `json:"to"`
	ReplyTo string  `json:"reply_to,omitempty"`
	// Nonce is the same on each attempt, for platforms that drop repeats. It has at most 25 characters.
	Nonce string `json:"nonce,omitempty"`

	Text *Part `json:"text,omitempty"`
	Card *Card `json:"card,omitempty"`
	File *File `json:"file,omitempty"`
}

// Part is as much text as fits in one message.
type Part struct {
	Markup string `json:"markup"`          // in the platform's dialect
	Plain  string `json:"plain,omitempty"` // sent if the platform refuses Markup
}

// Posted identifies a message that the platform has accepted.
type Posted struct {
	Chat string `json:"chat"` // the real chat, also when a user's id was addressed
	ID   string `json:"id"`
}

// Card asks for approval. All its strings are plain text, to be shown as they are.
type Card struct {
	RequestID string `json:"request_id"`
	Title     string `json:"title"`
	// Command is shown whole, in a fixed-width font. It is empty when it was
	// too long for the card and went in the messages before it.
	Command string   `json:"command,omitempty"`
	Fields  []Field  `json:"fields"` // at most 10, with values of at most 200 characters
	Status  string   `json:"status,omitempty"`
	Buttons []Choice `json:"buttons,omitempty"` // none once settled
}

// Field is a labelled fact on a card.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Choice is a button on a card.
type Choice string

// The buttons.
const (
	Approve     Choice = "approve"
	Deny        Choice = "deny"
	ApproveHour Choice = "hour"
)

// Label returns the text on the button.
func (c Choice) Label() string {
	switch c {
	case Approve:
		return "Approve"
	case ApproveHour:
		return "Approve for 1 h"
	default:
		return "Deny"
	}
}

// Press is a tap on a card's button. Only Sender and Chat are vouched for by the platform.
type Press struct {
	RequestID string
	Choice    Choice
	Sender    Sender
	Chat      string
	Kind      ChatKind
}

// PressResult is the answer to a [Press].
type PressResult struct {
	Text string // plain
	// Refused is set when the press had no effect. The presser must then see Text.
	Refused bool
}
