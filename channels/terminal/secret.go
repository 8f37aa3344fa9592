package terminal

import (
	"context"

	"golang.org/x/sys/unix"
)

// ReadSecret returns a line that is typed unseen, or else all of standard input.
// Unlike term.ReadPassword, it turns the echo off before it prompts, and on again after Ctrl-C.
func (t *Terminal) ReadSecret(ctx context.Context, prompt string) (string, error) {
	if !t.stdin.typed {
		return t.ReadAll(ctx)
	}
	fd := int(t.stdin.file.Fd())
	before, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return "", err
	}
	quiet := *before
	quiet.Lflag = quiet.Lflag&^unix.ECHO | unix.ECHONL
	if err := unix.IoctlSetTermios(fd, setModes, &quiet); err != nil {
		return "", err
	}
	defer unix.IoctlSetTermios(fd, setModes, before) //nolint:errcheck // it fails only if the terminal has gone
	return t.prompt(ctx, t.stdin, prompt)
}
