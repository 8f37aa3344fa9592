package channeltest

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

// shows has a user say m, and checks that its body holds each of the fragments.
func (b *Bot) shows(m sim.Message, fragments ...string) channels.Message {
	b.t.Helper()
	b.Start()
	m.From = b.Platform.User(0)
	got := b.Hear(m)
	for _, fragment := range fragments {
		if !strings.Contains(got.Body(), fragment) {
			b.t.Errorf("%q is missing from %+v", fragment, got)
		}
	}
	if len(got.Unread) > 0 && !m.Unreadable {
		b.t.Errorf("%q could not be read", got.Unread)
	}
	return got
}

func sentTime(t *testing.T, b *Bot) {
	before := time.Now().Add(-2 * time.Second) // some clocks count whole seconds
	if m := b.shows(sim.Message{Text: "now"}); m.Sent.Before(before) || m.Sent.After(time.Now()) || m.Shown != "" || len(m.Quotes) > 0 {
		t.Errorf("got %+v", m)
	}
}

func link(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Links)
	b.shows(sim.Message{Text: "🙂 see", Link: &sim.Link{Label: "the runbook", URL: "https://example.com/a?b=1&c=2"}},
		"🙂 see", "the runbook", "(https://example.com/a?b=1&c=2)")
}

func person(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Names)
	other := b.Platform.User(1)
	b.shows(sim.Message{Text: "ask", Names: other}, "ask", "Name of "+other)
}

func table(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Tables)
	b.shows(sim.Message{Text: "which is full?", Table: [][]string{{"host", "used"}, {"db1 <a>", "97%"}}},
		"which is full?", "host | used\ndb1 <a> | 97%")
}

func place(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Places)
	b.shows(sim.Message{Place: &sim.Place{Latitude: 52.52, Longitude: -13.405}}, "latitude 52.520000, longitude -13.405000")
}

func unreadable(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Unreadable)
	if m := b.shows(sim.Message{Unreadable: true}); len(m.Unread) != 1 || !m.Empty() {
		t.Errorf("got %+v", m)
	}
}

// quotes has a user say m, and returns its one quote.
func (b *Bot) quotes(m sim.Message) (channels.Message, channels.Quote) {
	b.t.Helper()
	got := b.shows(m)
	if len(got.Quotes) != 1 || !strings.Contains(got.Quotes[0].Text, m.Quote) || got.Text != m.Text {
		b.t.Fatalf("got %+v", got)
	}
	return got, got.Quotes[0]
}

func quote(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Quotes)
	if _, q := b.quotes(sim.Message{Text: "why?", Quote: "disk > 90% on db1"}); q.From != sim.Author || q.Forwarded {
		t.Errorf("got %+v", q)
	}
}

func forward(t *testing.T, b *Bot) {
	m, q := b.quotes(sim.Message{Quote: "/run echo forwarded", Forward: true})
	if source := b.Platform.Traits().ForwardSource; !q.Forwarded || q.From != source || m.Body() != "" {
		t.Errorf("got %+v, want it from %q", m, source)
	}
}

func forwardedFile(_ *testing.T, b *Bot) {
	b.quotedFile(sim.Message{Quote: "the report", QuoteFile: sampleFile(), Forward: true})
}

func replyToFile(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().QuotedFiles)
	b.quotedFile(sim.Message{Text: "sum this up", Quote: "the report", QuoteFile: sampleFile()})
}

func (b *Bot) quotedFile(say sim.Message) {
	b.t.Helper()
	m, q := b.quotes(say)
	files := slices.Concat(m.Attachments, q.Attachments) // a mail does not say whose a file is
	if len(files) != 1 || files[0].Name != say.QuoteFile.Name {
		b.t.Fatalf("got %+v", m)
	}
	b.downloads(files[0], say.QuoteFile.Data)
}

func (b *Bot) downloads(file channels.Attachment, want []byte) {
	b.t.Helper()
	b.keepsSecrets(file.Ref)
	body, err := b.Adapter.(channels.Downloader).Download(b.Ctx, file)
	b.Must(err)
	defer body.Close()
	if data, err := io.ReadAll(body); err != nil || !bytes.Equal(data, want) {
		b.t.Errorf("downloaded %d of %d bytes: %v", len(data), len(want), err)
	}
}

// Quoted returns the text of all that m quotes.
func Quoted(m channels.Message) (text string) {
	for _, q := range m.Quotes {
		text += q.Text
	}
	return text
}
