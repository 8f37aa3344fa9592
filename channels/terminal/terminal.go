// Package terminal is the channel of `gateway run` and `gateway chat`.
//
// Start at [Open]. Answers go to standard output and all else to standard
// error, and no control character reaches either as it is. What the gateway
// sends comes out of [Terminal.Sent], so that one goroutine owns the keyboard.
package terminal

import (
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"gateway/channels"
)

// Terminal implements [channels.Adapter] and [channels.Streamer].
type Terminal struct {
	stdin    *input
	keyboard func() *input // nil when there is nobody to ask
	sent     chan channels.Outgoing
	live     bool // standard output is a screen, so text may be shown before it is known to be the answer

	mu         sync.Mutex
	out, notes *screen
	speech     speech
}

// Open returns the terminal that the three standard files make up.
func Open(stdin, stdout, stderr *os.File) *Terminal {
	t := &Terminal{
		stdin: newInput(stdin), sent: make(chan channels.Outgoing), live: isTerminal(stdout),
		out: &screen{to: stdout}, notes: &screen{to: stderr},
	}
	t.keyboard = sync.OnceValue(func() *input {
		switch {
		case !isTerminal(stderr): // a question would go unseen
			return nil
		case t.stdin.typed:
			return t.stdin
		}
		// Standard input is a pipe, and a person may be present all the same.
		if tty, err := os.Open("/dev/tty"); err == nil {
			return newInput(tty)
		}
		return nil
	})
	return t
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Run has no connection to keep.
func (t *Terminal) Run(ctx context.Context, r channels.Receiver) error {
	r.Connected("gateway")
	<-ctx.Done()
	return nil
}

// Format leaves Markdown as it is: how it is shown depends on who wrote it.
func (t *Terminal) Format(markdown string) []channels.Part {
	return []channels.Part{{Markup: markdown}}
}

// Limits lets a card hold any command.
func (t *Terminal) Limits() channels.Limits { return channels.Limits{CardCommand: 1 << 30} }

// Send returns once m has been taken from [Terminal.Sent].
func (t *Terminal) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	select {
	case t.sent <- m:
		return channels.Posted{Chat: m.To.Chat, ID: m.Nonce}, nil
	case <-ctx.Done():
		return channels.Posted{}, ctx.Err()
	}
}

// Sent gives each message and card in turn, for the caller to show.
func (t *Terminal) Sent() <-chan channels.Outgoing { return t.sent }

// Note shows a line of plain text on standard error.
func (t *Terminal) Note(text string) { t.note(text + "\n") }

func (t *Terminal) note(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLines()
	t.notes.write(text)
}

// endLines keeps what comes next from running on from what came last.
func (t *Terminal) endLines() {
	if t.live {
		t.out.endLine()
	}
	t.notes.endLine()
}

// Interrupted moves on from the ^C that a terminal echoes.
func (t *Terminal) Interrupted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live && !t.out.midLine {
		t.notes.midLine = true
	}
}

// Output returns a writer to standard output, for what a command prints. Close ends its last line.
func (t *Terminal) Output() io.WriteCloser { return output{t} }

type output struct{ *Terminal }

func (o output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.out.write(string(p))
	return len(p), nil
}

func (o output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.out.endLine()
	return nil
}

// Err returns the first failure to write to standard output.
func (t *Terminal) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.out.err
}
