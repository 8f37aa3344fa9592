package channels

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

// Press is a tap on a card's button. Only Sender and Chat are vouched for by the platform.
type Press struct {
	RequestID string
	Choice    Choice
	Sender    Sender
	Chat      string
	Kind      ChatKind
}

// What an adapter tells the presser when no [Receiver] has judged the press.
const (
	NotOurButton     = "That button is not one of mine."
	PressNotRecorded = "That press was not recorded. Please press again."
)

// PressResult is the answer to a [Press].
type PressResult struct {
	Text string // plain
	// Refused is set when the press had no effect. The presser must then see Text.
	Refused bool
}
