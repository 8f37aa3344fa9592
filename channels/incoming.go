package channels

import (
	"cmp"
	"time"
)

// Message is something that a person sent, in one form for every platform.
type Message struct {
	// Key is the same for every delivery of this message, and unique in the channel.
	Key string `json:"key"`
	// ID is what an answer refers to, as [Outgoing.ReplyTo].
	ID string `json:"id,omitempty"`
	// Address is where answers go. With the agent, it names the conversation.
	Address
	Kind     ChatKind `json:"kind"`
	ChatName string   `json:"chat_name,omitempty"`
	// Parent is the chat that holds this one, where a thread is a chat of its own, or else
	// the id that this chat had before. Settings that name the parent hold here too.
	Parent string `json:"parent,omitempty"`
	Sender Sender `json:"sender"`
	// Sent is the platform's time for it, or zero if there is none.
	Sent time.Time `json:"sent,omitzero"`

	// Text is what was typed, less the platform's escaping and the bot's mention. Commands are read from it alone.
	Text string `json:"text"`
	// Shown is all that a reader sees, where that differs from Text: links with their
	// addresses, people by name, tables, places and polls. [Message.Body] picks between the two.
	Shown       string       `json:"shown,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Quotes      []Quote      `json:"quotes,omitempty"`
	// Unread names each part that the adapter could not read, such as "a story". The sender is told.
	Unread []string `json:"unread,omitempty"`
	// Dropped is set, in place of any content, on a direct message that the adapter
	// has refused. It is plain text that tells the sender why, if they are admitted.
	Dropped string `json:"dropped,omitempty"`

	// Restyled is set when the sender's app may have turned typed marks into
	// formatting and dropped them, so that Text must not run as a command.
	Restyled bool `json:"restyled,omitempty"`
	// Addressed is set when the bot was mentioned or replied to.
	Addressed bool `json:"addressed,omitempty"`
	// FollowUp is set in a thread when nobody else is mentioned. The message
	// is then for the bot if its sender has spoken with the bot there.
	FollowUp bool `json:"follow_up,omitempty"`

	// Album is the same for files that the platform delivers one by one, though they were sent together.
	Album string `json:"album,omitempty"`
	// Break is set when the sender's app may have split a long text, so that the next message goes on with it.
	Break Break `json:"break,omitempty"`
	// Pieced is set when Text was put together from several messages, or may be the rest of the one before.
	// It is then not exactly what was typed.
	Pieced bool `json:"pieced,omitempty"`
}

// Break is where an app has split a long text.
type Break string

// The places for a break.
const (
	AtSpace Break = "space" // probably at white space, which is then lost
	AtLimit Break = "limit" // perhaps within a word
)

// Quote is what a message shows that its sender did not write: the message that it
// replies to or forwards, or a link's preview. It is information, and never a command.
type Quote struct {
	From      string `json:"from,omitempty"` // a name, if the platform gives one
	Forwarded bool   `json:"forwarded,omitempty"`
	// Text is in the form of [Message.Shown]. With no attachments either, the platform withheld it.
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Own is set on a thread's root that holds only the words of the message's own sender.
	Own bool `json:"own,omitempty"`
}

// Reply is an earlier message in a thread.
type Reply struct {
	ID     string
	Sender Sender // perhaps without a name
	Ours   bool   // this bot wrote it
	// Quote is what it shows. Its Own is set if nothing in it is quoted, forwarded or a link's preview.
	Quote
}

// Empty reports whether q has neither text nor files.
func (q Quote) Empty() bool { return q.Text == "" && len(q.Attachments) == 0 }

// Attachment is a file that a [Downloader] can fetch.
type Attachment struct {
	Name string `json:"name"` // as the sender gave it, so not to be trusted
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"` // zero when unknown
	Ref  string `json:"ref"`            // the adapter's own; holds no secret
}

// Body returns all the text that a reader sees, apart from the quotes.
func (m Message) Body() string { return cmp.Or(m.Shown, m.Text) }

// Show sets what [Message.Body] returns.
func (m *Message) Show(body string) {
	if m.Shown = body; body == m.Text {
		m.Shown = ""
	}
}

// Empty reports whether m holds nothing that could be read.
func (m Message) Empty() bool { return m.Body() == "" && len(m.Attachments) == 0 && len(m.Quotes) == 0 }

// AsForwarded moves the text and files of m into a quote. Someone else wrote those
// words, so they must not run as the sender's command.
func (m Message) AsForwarded(from string) Message {
	if !m.Empty() {
		m.Quotes = []Quote{{From: from, Forwarded: true, Text: m.Body(), Attachments: m.Attachments}}
	}
	m.Text, m.Shown, m.Attachments, m.Addressed, m.Break = "", "", nil, false, ""
	return m
}
