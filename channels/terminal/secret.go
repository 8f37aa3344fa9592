package terminal

import (
	"context"

	"golang.org/x/term"
)

// ReadSecret returns a line that is typed unseen, or else all of standard input.
func (t *Terminal) ReadSecret(ctx context.Context, prompt string) (string, error) {
	if !t.stdin.typed {
		return t.ReadAll(ctx)
	}
	fd := int(t.stdin.file.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// After Ctrl-C the read never returns, and the shell must get its echo back.
	defer term.Restore(fd, before) //nolint:errcheck // it fails only if the terminal has gone
	t.note(prompt)
	defer t.note("")
	return t.stdin.await(ctx, func() (string, error) {
		line, err := term.ReadPassword(fd)
		return tidy(line), err
	})
}
