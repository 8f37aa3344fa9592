package inbox

import (
	"errors"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/config"
)

func TestACommandThatMayBeAPartDoesNotRun(t *testing.T) {
	ch := new(config.Channel)
	ch.Shell.Allow = true
	for _, m := range []channels.Message{{Break: channels.AtSpace}, {Break: channels.AtLimit}, {Pieced: true}} {
		call, err := Question{Message: m, command: parseCommand("/run ls /tmp/", ch)}.Call(ch, 1)
		if _, refused := errors.AsType[Mistyped](err); !refused || call != nil {
			t.Errorf("%+v: got %v, %v", m, call, err)
		}
	}
}

func TestEveryKindOfLineInAQuoteIsMarked(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029"} {
		q := Question{Message: channels.Message{Quotes: []channels.Quote{{Text: "a" + end + "b"}}}}
		if text := q.ForModel(nil); !strings.Contains(text, "> a\n> b\n") {
			t.Errorf("got %q", text)
		}
	}
}

func TestADroppedMessageIsAnsweredWithTheAdaptersReasonAlone(t *testing.T) {
	m := channels.Message{Kind: channels.DM, Dropped: "That was too many"}
	if got := unreadNotice(m); !unreadable(m) || got != m.Dropped {
		t.Errorf("the notice is %q, and it is kept from the model: %v", got, unreadable(m))
	}
}
