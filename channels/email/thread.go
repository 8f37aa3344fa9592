package email

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"

	"gateway/channels"
)

const (
	maxReferences = 10
	// ownPrefix starts the Message-ID of the bot's mail. The thread follows, so
	// that a reply finds its conversation even if it keeps no other reference.
	ownPrefix = "gateway-"
)

// envelope is what a mail's header says.
type envelope struct {
	sender     channels.Sender
	subject    string
	id         string   // may be empty
	references []string // oldest first
}

func (e *envelope) readThread(h mail.Header) {
	// Each of these returns what it could read, and a flaw in them costs only the threading.
	subject, _ := h.Subject()
	id, _ := h.MessageID()
	references, _ := h.MsgIDList("References")
	parents, _ := h.MsgIDList("In-Reply-To")
	if len(parents) > 0 && !slices.Contains(references, parents[0]) {
		references = append(references, parents[0])
	}
	unfit := func(id string) bool { return len(id) > 250 || !isGraphicASCII(id) }
	e.subject, e.references = oneLine(subject, 200), slices.DeleteFunc(references, unfit)
	if extra := len(e.references) - maxReferences; extra > 0 {
		e.references = slices.Delete(e.references, 1, 1+extra)
	}
	if !unfit(id) {
		e.id = id
	}
}

// thread names the mail's conversation, and reports whether the bot has written in it.
func (e envelope) thread(at position) (name string, ours bool) {
	for _, id := range slices.Backward(e.references) {
		if rest, ok := strings.CutPrefix(id, ownPrefix); ok {
			name, _, _ = strings.Cut(rest, "-")
			return name, true
		}
	}
	if len(e.references) > 0 {
		return digest(e.references[0]), false
	}
	return digest(cmp.Or(e.id, at.String())), false
}

func (e envelope) message(c content, at position) channels.Message {
	thread, ours := e.thread(at)
	body := c.body()
	switch {
	case ours && thread != "" && !body.interleaved && !body.forwarded:
		body.quote = "" // the conversation has it already
	case ours || isCommand(body.text) || strings.HasPrefix(body.text, e.subject):
	case body.text == "":
		body.text = e.subject
	default:
		body.text = "Subject: " + e.subject + "\n\n" + body.text
	}
	m := channels.Message{
		// With the sender in the key, nobody can use up the id of another's mail.
		Key:         digest(e.sender.ID + " " + cmp.Or(e.id, at.String())),
		ID:          e.replyTo(),
		Address:     channels.Address{Chat: e.sender.ID, Thread: thread},
		Kind:        channels.DM,
		Sender:      e.sender,
		Text:        body.text,
		Attachments: c.attachments,
		Unread:      c.unread,
	}
	if body.quote != "" {
		m.Quotes = []channels.Quote{{From: quotedAuthor(body.quote), Forwarded: body.forwarded, Text: body.quote}}
	}
	return m
}

// replyTo holds all that a reply's header needs. It is stored with the reply, and so outlives a restart.
func (e envelope) replyTo() string {
	return strings.Join(e.references, " ") + " " + e.id + "\n" + e.subject
}

// parseReplyTo returns a reply's subject and its references, of which the last is the mail that it answers.
func parseReplyTo(replyTo string) (subject string, references []string) {
	ids, subject, _ := strings.Cut(replyTo, "\n")
	for id := range strings.FieldsSeq(ids) {
		references = append(references, "<"+id+">")
	}
	if !strings.HasPrefix(strings.ToLower(subject), "re:") {
		subject = strings.TrimSpace("Re: " + subject)
	}
	return subject, references
}

// messageID is the same on each attempt at a send, so that a mailbox can drop a repeat.
func (a *Adapter) messageID(m channels.Outgoing) string {
	_, domain, _ := strings.Cut(a.conn.Text("email_address"), "@")
	thread := m.To.Thread
	if _, err := hex.DecodeString(thread); err != nil { // not a name of ours
		thread = ""
	}
	return ownPrefix + thread + "-" + digest(m.To.Chat+cmp.Or(m.Nonce, rand.Text())) + "@" + domain
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

// oneLine makes text fit for a header.
func oneLine(text string, units int) string {
	return channels.Cut(strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return r <= ' ' || r == 0x7f }), " "), units)
}
