// Package sim is what the stand-in chat platforms have in common.
//
// Start at [Platform]. A stand-in speaks its platform's real protocol on
// loopback, enforces its limits, and outlives any bot that connects to it. The
// contract suite, the end-to-end tests and the benchmark all drive it through
// that one interface, half of which it gets by embedding a [Recorder].
package sim

import (
	"context"
	"time"

	"gateway/channels"
	"gateway/config"
)

// Platform is a stand-in chat service. All its methods are safe for concurrent use.
type Platform interface {
	// Connection and Settings point a channel at the stand-in. Settings are
	// unindented YAML lines, `platform:` among them.
	Connection() config.Connection
	Settings() []string
	Traits() Traits

	// User and Group return the id of the nth person or group, from 0 up. All exist.
	User(n int) string
	Group(n int) string
	// DM returns the id of a user's chat with the bot.
	DM(user string) string
	// Thread opens a new thread or topic in a group, and returns its address as the adapter gives it.
	Thread(group string) channels.Address

	// Say delivers a message, or keeps it for the bot if the platform would.
	// It does not wait for the bot. The id it returns is the stand-in's own.
	Say(m Message) (id string)
	// Redeliver delivers a message again, acknowledged or not.
	Redeliver(id string)
	// Press taps the button with that label, as card shows it, even if an edit
	// has since removed it. It returns what the presser was told, if anything.
	Press(ctx context.Context, card Post, user, label string) (answer string, err error)

	Observer
	Saboteur
	Close()
}

// Observer shows what the bot has done. [Recorder] implements it.
type Observer interface {
	// Posts returns the bot's messages, oldest first, each as last edited.
	Posts() []Post
	// Await returns the first version of any post, past or to come, that matches.
	Await(ctx context.Context, match func(Post) bool) (Post, error)
	// AwaitAfter looks only at the versions after seq, which is a [Post.Seq] or a Mark.
	AwaitAfter(ctx context.Context, seq int, match func(Post) bool) (Post, error)
	// Mark returns the Seq of the newest version.
	Mark() int
	// Attempts returns every try at a send, and how it ended.
	Attempts() []Attempt
	// Typings counts the typing signs shown in a chat.
	Typings(chat string) int
	AwaitTyping(ctx context.Context, chat string) error

	Acked(id string) bool
	AwaitAck(ctx context.Context, id string) error
	// AwaitConnected returns when a bot began to listen for the nth time, from 1 up.
	AwaitConnected(ctx context.Context, n int) (time.Time, error)
	// Connections counts those times.
	Connections() int
}

// Saboteur makes the platform misbehave. [Recorder] implements it.
type Saboteur interface {
	// FailSend fails the nth attempt from now; 1 is the next.
	FailSend(n int, f Fault)
	// SetDown drops every connection and all new ones, until it is called with false.
	SetDown(down bool)
	// HangNextPoll has the next request for messages accepted and never answered.
	HangNextPoll()
	// Revoke has the bot's credentials refused from now on.
	Revoke()
	// EnforceRateLimits has sends over the platform's rate refused from now on.
	EnforceRateLimits()
}

// Traits say what a platform has, where an adapter's interfaces do not.
type Traits struct {
	Groups, Threads bool
	Quotes          bool // a reply carries the text that it answers
	Bots            bool // programs can write, and are marked
	RetryAfter      bool // a throttled send is told how long to wait
	// What a message can hold, as in [Message]. QuotedFiles says that a reply carries the file that it answers.
	Links, Names, Tables, Places, Unreadable, QuotedFiles bool
	// ForwardSource is who or what the stand-in's forwards say that they are from, if the platform tells.
	ForwardSource string
	// NoAcks is set where the bot acknowledges nothing. Acked then means only that
	// the message was handed over, and the first direct message of someone whom the config
	// does not name is lost if the bot dies then.
	NoAcks bool
}

// Message is something for a user to say.
type Message struct {
	From string
	In   channels.Address // the zero value is the sender's DM
	Text string
	// Mention puts the bot's mention before Text.
	Mention bool
	// Quote makes this a reply to a message with that text, which the bot wrote if QuoteBot is set.
	Quote    string
	QuoteBot bool
	// QuoteFile is attached to the quoted message, and Forward makes that a forward, with no Text of its own.
	QuoteFile *File
	Forward   bool
	File      *File
	Album     string // the same for files that are sent together
	Bot       bool   // the sender is a program

	// These follow Text. Names is the id of someone who is mentioned.
	Link  *Link
	Names string
	Table [][]string
	// These stand alone. Unreadable is something whose content the platform keeps from a bot.
	Place      *Place
	Unreadable bool
}

// Author is the name of whoever wrote a quoted message, unless the bot did.
const Author = "alerts@example.org"

// Link is an address behind a label.
type Link struct{ Label, URL string }

// Place is a point on the map.
type Place struct{ Latitude, Longitude float64 }

// File is an attachment or an upload.
type File struct {
	Name, MIME string
	Data       []byte
}

// Post is one version of a message from the bot.
type Post struct {
	ID string // the platform's; unique within Chat
	channels.Address
	ReplyTo string
	Text    string // all that a reader sees, without markup or buttons
	Raw     string // the request as it came
	Buttons []Button
	File    *File
	Pings   bool // it could notify someone through a mention
	// Notified holds the users, `role:ID` and `group:ID` that it pings by id.
	Notified []string
	Link     string // the address that a card links to

	// The Recorder sets these.
	Seq   int // counts the versions of all posts, from 1
	Edits int
	Time  time.Time
}

// Button is one button under a post.
type Button struct {
	Label, Payload string
	Red            bool
}

// Button returns the button with that label.
func (p Post) Button(label string) (Button, bool) {
	for _, b := range p.Buttons {
		if b.Label == label {
			return b, true
		}
	}
	return Button{}, false
}
