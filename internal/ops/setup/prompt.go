package setup

import (
	"cmp"
	"context"
	"errors"
)

var errStopped = errors.New("stopped")

// insist repeats a step until it works, if there is someone to ask again.
func (w *wizard) insist(ctx context.Context, step func() error) error {
	for {
		err := step()
		switch {
		case ctx.Err() != nil, errors.Is(err, errStopped):
			return errStopped
		case err == nil, w.terminal == nil:
			return err
		}
		w.say("That did not work: %v.\n", err)
	}
}

// answer asks a question, or takes the flag's value where there are none.
func (w *wizard) answer(ctx context.Context, question, flag string) (string, error) {
	if w.terminal == nil {
		return flag, nil
	}
	if flag != "" {
		question += " [" + flag + "]"
	}
	return ask(ctx, w.terminal.ReadLine, question, flag)
}

// ask returns what is typed, or otherwise if that is empty.
func ask(ctx context.Context, read func(context.Context, string) (string, error), question, otherwise string) (string, error) {
	line, err := read(ctx, question+": ")
	if err != nil {
		return "", errStopped
	}
	return cmp.Or(line, otherwise), nil
}
