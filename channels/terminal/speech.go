package terminal

import (
	"slices"
	"strings"
	"unicode"

	"gateway/channels"
)

// speech is what the model has streamed in one turn. Each of its messages
// comes again, whole, and must not be shown twice.
type speech struct {
	model   bool     // the reply will be a model's, not the gateway's own
	current string   // the message that is growing
	earlier []string // those that a newer one overtook before they came again
}

// Stream shows the model's words as they come, if standard output is a screen.
// A pipe gets only the answer, since words that lead up to a tool call, or that
// a broken stream takes back, could not be told from it there.
func (t *Terminal) Stream(_ channels.Address, textSoFar string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.speech
	s.model = true
	if !t.live {
		return
	}
	text := strings.TrimFunc(textSoFar, unicode.IsSpace)
	fresh, grows := strings.CutPrefix(text, s.current)
	if !grows {
		s.earlier = append(s.earlier, s.current)
		t.out.endLine()
	}
	s.current = text
	t.out.write(fresh)
}

// finish shows the rest of a message that was streamed, and reports whether it was one.
func (t *Terminal) finish(message string) bool {
	s := &t.speech
	if i := slices.Index(s.earlier, message); i >= 0 {
		s.earlier = slices.Delete(s.earlier, i, i+1)
		return true
	}
	rest, streamed := strings.CutPrefix(message, s.current)
	if !streamed || s.current == "" {
		return false
	}
	s.current = ""
	t.out.write(rest)
	t.out.endLine()
	return true
}

// Aside shows a message that is not the answer.
func (t *Terminal) Aside(markdown string) {
	t.mu.Lock()
	streamed := t.finish(markdown)
	t.mu.Unlock()
	if !streamed && markdown != "" {
		t.Note(Plain(markdown))
	}
}

// Begin starts the turn that answers a prompt. Not every model streams, so only
// what may be a chat command has to show by streaming that it is none.
func (t *Terminal) Begin(prompt string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.speech = speech{model: !strings.HasPrefix(prompt, "/") && !strings.HasPrefix(prompt, "!")}
}

// Answer shows the reply that ends a turn, and returns it as text: a model's as
// it wrote it, the gateway's own without markup. One that only feeds a later
// step goes to standard error.
func (t *Terminal) Answer(markdown string, intermediate bool) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, to := markdown, t.out
	if !t.speech.model {
		text = Plain(markdown)
	}
	if intermediate {
		to = t.notes
	}
	if t.speech.earlier = nil; !t.finish(markdown) {
		t.endLines()
		to.write(text)
		to.endLine()
	}
	return text
}

// Plain returns Markdown without its markup.
func Plain(markdown string) string {
	var b strings.Builder
	for _, part := range channels.PlainText(0).Format(markdown) {
		b.WriteString(part.Text())
	}
	return b.String()
}
