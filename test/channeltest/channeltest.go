// Package channeltest is the contract that every [channels.Adapter] keeps.
//
// An adapter's tests call [Run], and use a [Bot] for what is particular to
// their platform. Parts of the contract that need a capability are skipped
// where the adapter's limits and interfaces, or the stand-in's traits, lack it.
package channeltest

import (
	"testing"

	"gateway/channels"
	"gateway/test/sim"
)

// Run tests the contract, in parallel. Each case calls open for a new stand-in
// and an adapter that points at it, and closes the stand-in itself.
func Run(t *testing.T, open func(*testing.T) (sim.Platform, channels.Adapter)) {
	for name, test := range map[string]func(*testing.T, *Bot){
		"a direct message arrives as typed and is answered": directMessage,
		"mentions and replies address the bot in a group":   groupMessage,
		"a quote comes with its message":                    quote,
		"answers stay in the thread of their question":      threads,
		"programs are not taken for people":                 bots,
		"an attachment can be downloaded":                   attachment,
		"a message delivered again keeps its key":           redelivery,
		"a message is acknowledged only once stored":        storeBeforeAck,
		"a message sent during a restart arrives":           restart,
		"messages flow again after an outage":               outage,

		"a message says when it was sent":      sentTime,
		"a link comes with its address":        link,
		"a person is mentioned by name":        person,
		"a table keeps its rows and cells":     table,
		"a place is read as text":              place,
		"a forward is a quote with its source": forward,
		"a forward brings its file":            forwardedFile,
		"a reply brings the file it answers":   replyToFile,
		"what cannot be read is named":         unreadable,

		"long text arrives whole in parts that fit": longText,
		"styles and addresses survive":              styles,
		"text is shown as it is and pings nobody":   inertText,
		"failures say whether to try again":         failures,
		"revoked credentials are final":             revoked,
		"a file can be uploaded":                    upload,
		"text can be edited":                        edit,
		"typing is shown":                           typing,
		"the check passes and sends nothing":        check,

		"a card is shown, pressed and settled": cardLife,
		"the largest card fits":                largestCard,
		"a card pings only whom it is for":     cardPings,
		"people are known by name":             names,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			platform, adapter := open(t)
			test(t, NewBot(t, platform, adapter))
		})
	}
}

func need(t *testing.T, has bool) {
	if !has {
		t.Skip("the platform has no such thing")
	}
}

// as returns the adapter's optional interface T, or skips the test.
func as[T any](t *testing.T, b *Bot) T {
	capability, ok := b.Adapter.(T)
	need(t, ok)
	return capability
}

// greet starts the bot and has someone write to it, as some platforms demand before any answer.
func (b *Bot) greet() channels.Message {
	b.t.Helper()
	b.Start()
	return b.Hear(sim.Message{From: b.Platform.User(0), Text: "hello"})
}
