package turn

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/execute"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// unsaved is what goes to the store with a turn's next save.
type unsaved struct {
	tokens store.Tokens
	usage  []store.Usage
	steps  []func(*store.Tx) error
}

func (u *unsaved) add(step func(*store.Tx) error) { u.steps = append(u.steps, step) }

// reply is what a turn says in chat. All but its draft leaves with the next save.
type reply struct {
	outbox  *outbox.Outbox
	to      outbox.Recipient
	unsaved *unsaved
	draft   *outbox.Draft
	status  *outbox.Draft
	running atomic.Pointer[command] // nil between commands
}

func (r *reply) say(markdown string) { r.sayInPlaceOf(nil, markdown) }

func (r *reply) sayInPlaceOf(draft *channels.Posted, markdown string) {
	if markdown != "" {
		r.unsaved.add(func(tx *store.Tx) error { return r.outbox.Replace(tx, r.to, draft, markdown) })
	}
}

func (r *reply) uploadLimit() int64 { return r.outbox.UploadLimit(r.to.Channel) }

// upload keeps what write writes, and has it sent as a file. Its error is for people to read.
func (r *reply) upload(ctx context.Context, name string, write func(io.Writer) error) error {
	f, err := r.outbox.Keep(ctx, r.to, name, write)
	if err == nil {
		r.unsaved.add(func(tx *store.Tx) error { return r.outbox.Upload(tx, r.to, f) })
	}
	return err
}

func (r *reply) openDraft(ctx context.Context) *outbox.Draft {
	if r.draft == nil {
		r.draft = r.outbox.Draft(ctx, r.to)
	}
	return r.draft
}

// closeDraft returns the message that the draft has posted, or nil.
func (r *reply) closeDraft() *channels.Posted {
	draft := r.draft
	if r.draft = nil; draft == nil {
		return nil
	}
	return draft.Close()
}

// settleDraft leaves the given words in the draft's message, if it has posted one.
func (r *reply) settleDraft(markdown string) {
	if posted := r.closeDraft(); posted != nil {
		r.sayInPlaceOf(posted, markdown)
	}
}

// command is one that is running.
type command struct {
	began  time.Time
	output execute.Live
}

// openStatus has the status message follow the turn's calls. For a typed
// command, whose result is the whole answer, that starts only if it is slow.
func (r *reply) openStatus(ctx context.Context, typed bool) {
	if r.status == nil {
		r.status = r.outbox.Status(ctx, r.to, func() (string, bool) {
			text := r.running.Load().progress()
			return text, text != "" || !typed
		})
	}
}

// closeStatus reports whether the status message has been shown since it was opened.
func (r *reply) closeStatus() bool {
	status := r.status
	r.status = nil
	return status != nil && status.Close() != nil
}

func (r *reply) updateStatus(update outbox.StatusUpdate) {
	r.unsaved.add(func(tx *store.Tx) error { return r.outbox.UpdateStatus(tx, r.to, update) })
}

func (c *command) progress() string {
	if c == nil || time.Since(c.began) < 2*time.Second {
		return ""
	}
	text := "Running for " + approval.Duration(time.Since(c.began).Round(time.Second)) + "…"
	if lines := c.output.LastLines(8); lines != "" {
		text += "\n" + channels.Code(channels.Cut(lines, 800))
	}
	return text
}
