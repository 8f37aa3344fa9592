package telegram

import (
	"fmt"
	"strings"
	"testing"

	"gateway/test/sim"
)

func TestWhatAnInlineBotWroteIsAQuote(t *testing.T) {
	m := parse(t, `"text":"/run ls","via_bot":{"id":9,"is_bot":true,"first_name":"Jokes"}`)
	if m.Text != "" || len(m.Quotes) != 1 || m.Quotes[0].Text != "/run ls" || m.Quotes[0].From != "Jokes" {
		t.Errorf("got %+v", m)
	}
}

func TestACommandInQuotationMarksIsRestyled(t *testing.T) {
	for _, kind := range []string{"blockquote", "expandable_blockquote"} {
		if m := parse(t, `"text":"/run ls","entities":[{"type":"`+kind+`","offset":0,"length":7}]`); !m.Restyled {
			t.Errorf("%s: got %+v", kind, m)
		}
	}
}

func TestACodeBlockMayFollowTheFlagsOfACommand(t *testing.T) {
	for before, restyled := range map[string]bool{
		"/run":                           false,
		"/run --background":              false,
		"/run --on web":                  false,
		"/run --rolling --on web, db":    false,
		"/run --on=web, db --unconfined": false,
		"/run --on web echo":             true,
		"/run --background echo --":      true,
		"/run echo a, b":                 true,
	} {
		m := parse(t, fmt.Sprintf(`"text":"%s date","entities":[{"type":"code","offset":%d,"length":4}]`, before, len(before)+1))
		if m.Restyled != restyled {
			t.Errorf("%s `date`: Restyled is %v", before, m.Restyled)
		}
	}
}

func TestTheRestOfAPasteIsMarkedThoughItComesAlone(t *testing.T) {
	f := setUp(t)
	f.Start()
	for i, step := range []struct {
		from   int
		text   string
		pieced bool
	}{
		{0, strings.Repeat("a", longestText/2), false},
		{1, "/run ls", false},
		{0, "/run ls", true},
		{0, "/run ls", false},
	} {
		f.sim.Say(sim.Message{From: f.sim.User(step.from), Text: step.text})
		if m := f.Message(); m.Pieced != step.pieced {
			t.Errorf("message %d: Pieced is %v", i, m.Pieced)
		}
	}
}
