package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxPrompt is the most that one message may hold.
const MaxPrompt = 1 << 20

var errTooLong = errors.New("the prompt is over the limit of 1 MiB; put the text in a file, and let the agent read that")

// input reads only when asked, so that nothing typed is taken out of turn.
type input struct {
	file    *os.File
	typed   bool
	reader  *bufio.Reader
	pending chan result // a read that its caller gave up on; the next one takes it over
}

type result struct {
	text string
	err  error
}

func newInput(f *os.File) *input {
	return &input{file: f, typed: isTerminal(f), reader: bufio.NewReader(f)}
}

// await runs read apart, since a read of standard input cannot be cancelled.
func (in *input) await(ctx context.Context, read func() (string, error)) (string, error) {
	if in.pending == nil {
		done := make(chan result, 1)
		in.pending = done
		go func() {
			text, err := read()
			done <- result{text, err}
		}()
	}
	select {
	case r := <-in.pending:
		in.pending = nil
		return r.text, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// lines reads a line, and with it those that were pasted at the same time.
func (in *input) lines() (string, error) {
	var text []byte
	for {
		piece, err := in.reader.ReadSlice('\n')
		switch text = append(text, piece...); {
		case len(text) > MaxPrompt:
			return "", errTooLong
		case errors.Is(err, bufio.ErrBufferFull), err == nil && in.typed && in.waiting():
		case len(text) == 0:
			return "", err
		default:
			return tidy(text), nil
		}
	}
}

func (in *input) waiting() bool {
	var set unix.FdSet
	fd := int(in.file.Fd())
	set.Set(fd)
	n, _ := unix.Select(fd+1, &set, nil, nil, &unix.Timeval{Usec: 5000}) // after an error, the line stands alone
	return n > 0
}

// discard drops what was typed ahead, which cannot be the answer to a question not yet shown.
func (in *input) discard() error {
	err := flushInput(int(in.file.Fd()))
	select {
	case <-in.pending:
		in.pending = nil
	default:
	}
	return err
}

func tidy(text []byte) string {
	return strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(string(text), "\ufeff"), "\ufffd"))
}

// Typed reports whether standard input is a keyboard.
func (t *Terminal) Typed() bool { return t.stdin.typed }

// ReadAll returns all of standard input.
func (t *Terminal) ReadAll(ctx context.Context) (string, error) {
	return t.stdin.await(ctx, func() (string, error) {
		decoded := transform.NewReader(t.stdin.reader, unicode.BOMOverride(transform.Nop)) // PowerShell writes UTF-16
		text, err := io.ReadAll(io.LimitReader(decoded, MaxPrompt+1))
		if len(text) > MaxPrompt {
			return "", errTooLong
		}
		return tidy(text), err
	})
}

// ReadLine returns the next line, or [io.EOF]. The prompt is shown only at a keyboard.
func (t *Terminal) ReadLine(ctx context.Context, prompt string) (string, error) {
	if !t.stdin.typed {
		return t.stdin.await(ctx, t.stdin.lines)
	}
	return t.prompt(ctx, t.stdin, prompt)
}

func (t *Terminal) prompt(ctx context.Context, in *input, prompt string) (string, error) {
	t.note(prompt)
	text, err := in.await(ctx, in.lines)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.notes.midLine = err != nil; ctx.Err() == nil { // after a line, the terminal has echoed its end
		t.notes.endLine()
	}
	return text, cmp.Or(ctx.Err(), err)
}
