package wire

import (
	"strings"
	"unicode"

	"gateway/shell/egress"
)

// A node cleans what it sends, so that it fits in a frame. The gateway cleans it again, since it trusts no node.

const (
	maxName     = 100
	maxLine     = 300
	maxSentence = 1500
	maxNotes    = 12
	maxCommands = 200
)

// Line returns text as one line of printable characters, cut to about limit bytes.
func Line(text string, limit int) string {
	var line strings.Builder
	for _, r := range strings.TrimSpace(text) {
		switch {
		case line.Len() >= limit:
			return line.String() + "…"
		case unicode.IsSpace(r):
			r = ' '
		case !unicode.IsPrint(r):
			r = unicode.ReplacementChar
		}
		line.WriteRune(r)
	}
	return line.String()
}

func lines(texts []string, most, limit int) (kept []string) {
	for _, text := range texts[:min(len(texts), most)] {
		kept = append(kept, Line(text, limit))
	}
	return kept
}

// Clean returns e with every field bounded and fit to show.
func (e Ending) Clean() Ending {
	if e.Code < 0 || e.Code > 255 {
		e.Code = 255
	}
	e.Reason = Line(e.Reason, maxSentence)
	e.Killed, e.Hints = lines(e.Killed, egress.MaxTallied, maxLine), lines(e.Hints, maxNotes, maxSentence)
	e.Reached, e.Refused = lines(e.Reached, egress.MaxTallied, maxLine), lines(e.Refused, egress.MaxTallied, maxLine)
	return e
}

// Clean returns f with every field bounded and fit to show.
func (f Facts) Clean() Facts {
	return Facts{
		Version: Line(f.Version, maxName), Host: Line(f.Host, maxName), System: Line(f.System, maxName), User: Line(f.User, maxName),
		Workspace: Line(f.Workspace, maxLine), Confinement: Line(f.Confinement, maxLine), Escalate: f.Escalate,
		Commands: lines(f.Commands, maxCommands, maxName), Problem: Line(f.Problem, maxSentence),
	}
}
