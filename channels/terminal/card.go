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
	offersHour := slices.Contains(card.Buttons, channels.ApproveHour)
	question := "Approve? [y/N] "
	if offersHour {
		question = "Approve? [y/N, h for an hour] "
	}
	for {
		answer, err := t.prompt(ctx, keyboard, question)
		switch answer = strings.ToLower(answer); {
		case errors.Is(err, io.EOF):
			return channels.Deny, nil
		case err != nil:
			return channels.Deny, err
		case answer == "y", answer == "yes":
			return channels.Approve, nil
		case answer == "h" && offersHour:
			return channels.ApproveHour, nil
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
	for _, f := range card.Fields {
		// These matter only where the approver is someone else, or answers later.
		if !slices.Contains([]string{"Asked by", "Where", "Request", "Answer by"}, f.Label) {
			fmt.Fprintf(&b, "\n  %-12s %s", f.Label+":", f.Value)
		}
	}
	return b.String()
}
