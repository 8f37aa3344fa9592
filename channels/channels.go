// Package channels is what the gateway knows about chat platforms.
//
// Start at [Adapter]. Each subpackage implements it for one platform, and
// only renders and reports: who may talk, what runs and when to retry are
// decided elsewhere. Text goes in as Markdown and is split and rendered here,
// once, for every dialect.
package channels

import (
	"context"
	"io"
	"iter"
	"time"
)

// Adapter connects one bot to its platform. Building one does no I/O, and all
// methods but Run work whether or not Run is running, from any goroutine.
type Adapter interface {
	// Run delivers what arrives to r until ctx ends or the connection fails.
	// The caller restarts it, and heeds an [*Error].
	Run(ctx context.Context, r Receiver) error
	// Format turns Markdown into messages that each fit the platform.
	Format(markdown string) []Part
	// Send makes one attempt to post a message. It fails with an [*Error]
	// when it knows more than "try again".
	Send(ctx context.Context, m Outgoing) (Posted, error)
	Limits() Limits
}

// Receiver takes what an adapter hears.
type Receiver interface {
	// Connected reports that the platform has accepted the bot.
	Connected(botName string)
	// Receive returns nil once the messages are safely stored or refused.
	// Only then may they be acknowledged.
	Receive(ctx context.Context, messages ...Message) error
	// Press applies a button press, and returns what to tell the presser.
	Press(ctx context.Context, p Press) (PressResult, error)
	// Recall and Remember keep small values, such as a cursor, across restarts.
	Recall(ctx context.Context, key string) (string, error)
	Remember(ctx context.Context, key, value string) error
}

// A Roster is a [Receiver] that can name who is admitted, for a platform that
// shows a direct chat only to a bot that asks for that person's.
type Roster interface {
	// Admitted returns users' ids, the owner's first. Entries that are no id are to be skipped.
	Admitted(ctx context.Context) ([]string, error)
}

// Limits are the platform's bounds on what is sent.
type Limits struct {
	Overall, PerDM, PerGroup Pace
	// Drafts bounds the posts and edits of all drafts together, where edits have a limit of their own.
	Drafts Pace
	// CardCommand is the longest command, in UTF-16 units, that a card can
	// hold. Zero means that the adapter shows no cards.
	CardCommand int
	Upload      int64 // bytes; zero means no uploads
	// BuffersUploads is set if the adapter cannot stream a file, and holds it in memory.
	BuffersUploads bool
}

// Pace allows Count sends or edits in any span of Per. The zero value sets no limit.
type Pace struct {
	Count int
	Per   time.Duration
}

// An Editor can replace the text or the card of a message that it posted.
type Editor interface {
	Edit(ctx context.Context, at Posted, m Outgoing) error
}

// A Streamer shows a reply as it grows, at no cost. The whole reply still follows through Send.
type Streamer interface {
	Stream(to Address, textSoFar string)
}

// A Typist can show, for a few seconds, that an answer is on its way.
type Typist interface {
	Typing(ctx context.Context, to Address) error
}

// A Directory knows who belongs to the platform's roles and groups.
type Directory interface {
	// Memberships returns those of groups that user is in. Each is
	// `role:ID`, `group:ID` or [Workspace].
	Memberships(ctx context.Context, user string, groups []string) ([]string, error)
}

// Workspace is the group of full members of the bot's own Slack workspace.
const Workspace = "workspace:"

// A Namer knows what people call a user, a role, a group or a chat. See [Names].
type Namer interface {
	// NameOf returns "" if it cannot tell.
	NameOf(ctx context.Context, id string) string
}

// A Linker knows the web address of a message.
type Linker interface {
	// LinkTo returns "" if there is none, or it cannot tell.
	LinkTo(ctx context.Context, in Address, message string) string
}

// A Downloader can fetch what was attached to a message.
type Downloader interface {
	Download(ctx context.Context, a Attachment) (io.ReadCloser, error)
}

// A ThreadReader can fetch what was said in a thread.
type ThreadReader interface {
	// ThreadRoot returns an empty quote when m is in no thread, or is its root.
	ThreadRoot(ctx context.Context, m Message) (Quote, error)
	// ThreadReplies yields the messages before m in its thread, newest first and without the
	// root, back to but not including the one whose id is after. It ends at its first error.
	ThreadReplies(ctx context.Context, m Message, after string) iter.Seq2[Reply, error]
}

// A Threader can open a thread under a message that it posted.
type Threader interface {
	// OpenThread returns the address that people's messages in that thread will have.
	OpenThread(ctx context.Context, under Posted, title string) (Address, error)
}

// A MenuSetter can publish the chat commands in the platform's own menu.
type MenuSetter interface {
	SetMenu(ctx context.Context, items []MenuItem) error
}

// MenuItem is one chat command, named without its slash.
type MenuItem struct {
	Name, Description string
	TakesText         bool
	Options           []MenuOption // the parts of that text, in order, where they are known
}

// MenuOption is one argument of a chat command.
type MenuOption struct {
	Name, Description string
	Choices           []string
	Default           *string // nil if it is required
}

// A Prober is an adapter that its platform calls, by a webhook. Its Run goes on
// even if the platform is out of reach, so only a probe can tell.
type Prober interface {
	// Probe makes one cheap call to the platform.
	Probe(ctx context.Context) error
}

// A Checker can test its credentials without receiving or sending anything.
type Checker interface {
	// Check also tests that each of chats, which may be user ids, can be written to.
	Check(ctx context.Context, chats []string) []Check
}

// Check is the outcome of one test. It passed if Problem is empty.
type Check struct {
	Name    string
	Detail  string // what was found, such as the bot's name
	Problem string
	Remedy  string
}
