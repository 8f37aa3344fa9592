package setup

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

var errStopped = errors.New("stopped")

// prompter asks questions on a terminal.
type prompter struct {
	fd       int
	terminal *term.Terminal
}

func newPrompter(in *os.File, out io.Writer) (*prompter, error) {
	fd := int(in.Fd())
	if !term.IsTerminal(fd) {
		return nil, errors.New("there is no terminal to ask questions on; give --platform and the other flags of `gateway init --help`")
	}
	p := &prompter{fd, term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "")}
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		return p, p.terminal.SetSize(width, height)
	}
	return p, nil
}

// ask returns a line that is typed, or otherwise if that is empty.
func (p *prompter) ask(ctx context.Context, question, otherwise string) (string, error) {
	if otherwise != "" {
		question += " [" + otherwise + "]"
	}
	p.terminal.SetPrompt(question + ": ")
	return p.read(ctx, otherwise, p.terminal.ReadLine)
}

// askHidden is ask with neither the typing nor the default shown.
func (p *prompter) askHidden(ctx context.Context, question, otherwise string) (string, error) {
	return p.read(ctx, otherwise, func() (string, error) { return p.terminal.ReadPassword(question + ": ") })
}

func (p *prompter) read(ctx context.Context, otherwise string, readLine func() (string, error)) (string, error) {
	before, err := term.MakeRaw(p.fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(p.fd, before) //nolint:errcheck // it fails only once the terminal has gone

	typed := make(chan string, 1)
	go func() { // a read cannot be interrupted, so after a signal this ends with the process
		defer close(typed)
		if line, err := readLine(); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-typed:
		if line != "" {
			return line, nil
		} else if ok {
			return otherwise, nil
		}
	case <-ctx.Done():
	}
	return "", errStopped
}
