package channels

import "slices"

// Card asks for approval. All its strings are plain text, to be shown as they are, in this order.
type Card struct {
	RequestID string `json:"request_id"`
	Title     string `json:"title"`
	// Lead says who asks and why. Its values, like those of Fields, have at most 200 characters.
	Lead []Field `json:"lead,omitempty"`
	// Command is shown whole, in a fixed-width font. It is empty when it was
	// too long for the card and went in the messages before it.
	Command string  `json:"command,omitempty"`
	Diff    bool    `json:"diff,omitempty"` // below its first line, Command is a unified diff
	Fields  []Field `json:"fields"`
	// Log lists what has run under a task approval, in a fixed-width font. It has at most 600 characters.
	Log        string   `json:"log,omitempty"`
	SmallPrint string   `json:"small_print,omitempty"` // ids and limits, in at most 300 characters
	Status     string   `json:"status,omitempty"`
	Buttons    []Choice `json:"buttons,omitempty"`
	Dangerous  bool     `json:"dangerous,omitempty"` // to approve it lifts the fence
	// Link is the address of the message that led to the card, from a [Linker].
	Link string `json:"link,omitempty"`
	// Notify holds at most [MaxNotified] people or groups to ping. Nothing else on a card may ping anyone.
	Notify []Mention `json:"notify,omitempty"`
}

// MaxNotified is how many users and groups one card can ping.
const MaxNotified = 10

// The words that go with a card's Link and Notify.
const (
	LinkLabel   = "Open the conversation"
	NotifyLabel = "For"
)

// Mention is a user, `role:ID` or `group:ID`, with what people call them.
type Mention struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Shortened returns the card with its lead and small print cut until it fits.
// What would run, where, and with what rights is never cut.
func (c *Card) Shortened(fits func(*Card) bool) *Card {
	short := *c
	short.Lead = slices.Clone(c.Lead)
	for units := 200; units > 0 && !fits(&short); units -= 20 {
		short.SmallPrint = Cut(c.SmallPrint, units)
		for i, f := range c.Lead {
			short.Lead[i].Value = Cut(f.Value, units)
		}
	}
	return &short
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
	ApproveTask Choice = "task"
	Stop        Choice = "stop"  // on the card of a task that is under way
	Again       Choice = "again" // on a hook's card that has timed out
)

var labels = map[Choice]string{
	Approve: "Approve", Deny: "Deny", ApproveHour: "Approve for 1 h", ApproveTask: "Approve task", Stop: "Stop", Again: "Ask again",
}

// Label returns the text on the button, or "" if c is none of ours.
func (c Choice) Label() string { return labels[c] }

// Approves reports whether c lets the request run.
func (c Choice) Approves() bool { return c == Approve || c == ApproveHour || c == ApproveTask }

// Tone is how a button looks.
type Tone int

// The tones.
const (
	Neutral Tone = iota
	Inviting
	Alarming
)

// Tone returns how one of the card's buttons looks. On a dangerous card, to approve is what alarms.
func (c *Card) Tone(choice Choice) Tone {
	switch {
	case c.Dangerous && choice == Approve, !c.Dangerous && (choice == Deny || choice == Stop):
		return Alarming
	case choice == Approve:
		return Inviting
	}
	return Neutral
}

// Language returns what Command is written in, for a platform that colours code.
func (c *Card) Language() string {
	if c.Diff {
		return "diff"
	}
	return ""
}
