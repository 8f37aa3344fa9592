package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gateway/channels"
)

// ErrNobody reports that a question could not be put to anyone.
var ErrNobody = errors.New("there is no terminal to ask on")

// Ask shows a card and returns the person's choice. Only a yes that is typed
// after the card has appeared approves; an empty line and the end of input deny.
func (t *Terminal) Ask(ctx context.Context, card channels.Card) (channels.Choice, error) {
	keyboard := t.keyboard()
	deaf := keyboard == nil || keyboard.discard() != nil
	t.Note(draw(card))
	if deaf {
		return channels.Deny, ErrNobody
	}
	keys, question := map[string]channels.Choice{"y": channels.Approve, "yes": channels.Approve}, "Approve? [y/N"
	for _, extra := range []struct {
		choice     channels.Choice
		key, means string
	}{{channels.ApproveTask, "t", "the whole task"}, {channels.ApproveHour, "h", "an hour"}} {
		if slices.Contains(card.Buttons, extra.choice) {
			keys[extra.key], question = extra.choice, question+", "+extra.key+" for "+extra.means
		}
	}
	for {
		answer, err := t.prompt(ctx, keyboard, question+"] ")
		switch answer = strings.ToLower(answer); {
		case errors.Is(err, io.EOF):
			return channels.Deny, nil
		case err != nil:
			return channels.Deny, err
		case keys[answer] != "":
			return keys[answer], nil
		case answer == "", answer == "n", answer == "no":
			return channels.Deny, nil
		}
	}
}

// draw sets each line of the command behind a bar, so that none can pose as a part of the card.
func draw(card channels.Card) string {
	var b strings.Builder
	b.WriteString(card.Title)
	for line := range strings.Lines(card.Command) {
		b.WriteString("\n  | " + strings.TrimSuffix(line, "\n"))
	}
	if n := strings.Count(card.Command, "\n") + 1; n > 10 {
		fmt.Fprintf(&b, "\n  (%d lines; scroll up to read them all)", n)
	}
	for _, f := range slices.Concat(card.Lead, card.Fields) {
		if f.Label != "Asked by" { // the approver is the one who asked
			fmt.Fprintf(&b, "\n  %-12s %s", f.Label+":", f.Value)
		}
	}
	return b.String()
}
