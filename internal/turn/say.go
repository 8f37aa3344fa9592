package turn

import (
	"context"

	"gateway/channels"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

func (t *turn) recipient() outbox.Recipient { return t.question.recipient(t.row.Channel, t.row.ID) }

// say has Markdown sent with the next save.
func (t *turn) say(markdown string) { t.sayInPlaceOf(nil, markdown) }

func (t *turn) sayInPlaceOf(draft *channels.Posted, markdown string) {
	if markdown != "" {
		t.withNextSave(func(tx *store.Tx) error { return t.Outbox.Replace(tx, t.recipient(), draft, markdown) })
	}
}

func (t *turn) upload(f channels.File) {
	t.withNextSave(func(tx *store.Tx) error { return t.Outbox.Upload(tx, t.recipient(), f) })
}

func (t *turn) openDraft(ctx context.Context) *outbox.Draft {
	if t.draft == nil {
		t.draft = t.Outbox.Draft(ctx, t.recipient())
	}
	return t.draft
}

// closeDraft returns the message that the draft has posted, or nil.
func (t *turn) closeDraft() *channels.Posted {
	draft := t.draft
	if t.draft = nil; draft == nil {
		return nil
	}
	return draft.Close()
}

// settleDraft leaves the given words in the draft's message, if it has posted one.
func (t *turn) settleDraft(markdown string) {
	if posted := t.closeDraft(); posted != nil {
		t.sayInPlaceOf(posted, markdown)
	}
}
