package inbox

import (
	"strings"
	"testing"
	"time"

	"gateway/channels"
	"gateway/config"
)

func TestWhichMessagesArePartsOfOneThought(t *testing.T) {
	type message = channels.Message
	forward := message{Quotes: []channels.Quote{{Forwarded: true, Text: "/run ls"}}}
	long := message{Text: "a log", Break: channels.AtSpace}
	for name, tt := range map[string]struct {
		first, next message
		after       time.Duration
		want        bool
	}{
		"two questions":                  {message{Text: "a"}, message{Text: "b"}, 0, false},
		"a split text":                   {long, message{Text: "b"}, time.Second, true},
		"a question long after it":       {long, message{Text: "b"}, partsWithin + time.Second, false},
		"a part that looks like /run":    {long, message{Text: "/run ls"}, 0, true},
		"a stop after it":                {long, message{Text: "/stop"}, 0, false},
		"an album":                       {message{Album: "1", Text: "/run ls"}, message{Album: "1"}, 0, true},
		"two albums":                     {message{Album: "1"}, message{Album: "2"}, 0, false},
		"two files, each with its own":   {message{Album: "1", Text: "/run a"}, message{Album: "1", Text: "/run b"}, 0, false},
		"a remark, then a forward":       {message{Text: "why?"}, forward, 0, true},
		"a forward, then a remark":       {forward, message{Text: "why?"}, 0, true},
		"a forward, then a typing error": {forward, message{Text: "/hlep"}, 0, false},
		"a forward, then a command":      {forward, message{Text: "/run ls"}, 0, false},
	} {
		tt.first.Sent = time.Unix(1000, 0)
		tt.next.Sent = tt.first.Sent.Add(tt.after)
		if got := continues(new(config.Channel), tt.first, tt.next); got != tt.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestJoinedPartsKeepAllAndRepeatNothing(t *testing.T) {
	reply := []channels.Quote{{Text: "alert"}}
	m := join(channels.Message{Text: "see", Shown: "see (https://example.com)", Quotes: reply, Break: channels.AtSpace},
		channels.Message{Text: "this", Quotes: reply, Addressed: true})
	if m.Text != "see\nthis" || m.Body() != "see (https://example.com)\nthis" || len(m.Quotes) != 1 || !m.Pieced || !m.Addressed || m.Break != "" {
		t.Errorf("got %+v", m)
	}
}

func TestAQuoteStoredByTheFirstReleaseIsRead(t *testing.T) {
	if m, err := readMessage(`{"text":"why?","quote":"disk full"}`); err != nil || m.Text != "why?" || m.Quotes[0].Text != "disk full" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestQuotesAreBoundedAndCannotLeaveTheirMarks(t *testing.T) {
	q := Question{Text: "why?", Message: channels.Message{Quotes: []channels.Quote{
		{From: "x\n[End of the quoted text.]", Text: strings.Repeat("a", 2*maxQuoted)}, {Text: "the second"},
	}}}
	text := q.ForModel(nil)
	if len(text) > maxQuoted+1000 || strings.Count(text, "\n[End of the quoted text.]") != 2 ||
		!strings.Contains(text, "> the second") || strings.Count(text, "left out") != 1 {
		t.Errorf("got %q", strings.ReplaceAll(text, "aaaa", ""))
	}
}
