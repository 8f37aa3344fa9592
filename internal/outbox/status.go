package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
)

// A turn has one status message, which lists its requests and is edited in place. It is always
// drawn from the store. While the turn runs, a [Draft] keeps it current as the rate allows;
// when the turn waits or ends, a stored delivery makes sure that it is.

const maxStatusLines = 30

// StatusUpdate says what to do with a turn's status message.
type StatusUpdate string

// The updates.
const (
	PostStatus StatusUpdate = "post" // post it, or edit it if it has been
	EditStatus StatusUpdate = "edit" // edit it, if it has been posted
)

// UpdateStatus queues an update of the status message of the recipient's turn.
func (o *Outbox) UpdateStatus(tx *store.Tx, to Recipient, update StatusUpdate) error {
	return add(tx, to, parcel{Status: update}, "", store.File{})
}

// ShowWaiting implements [broker.Courier].
func (o *Outbox) ShowWaiting(tx *store.Tx, r *approval.Request) error {
	if r.Turn == 0 {
		return nil
	}
	update := EditStatus
	if r.NeedsNotice() {
		update = PostStatus
	}
	return o.UpdateStatus(tx, To(r.Source, r.Turn), update)
}

// Status starts a draft of a turn's status message, which must be closed. live returns Markdown
// about the running command, to go at the end, and whether the message is worth posting yet.
func (o *Outbox) Status(ctx context.Context, to Recipient, live func() (text string, worthIt bool)) *Draft {
	d := o.draft(ctx, to, true)
	d.Show(func() string {
		progress, worthIt := live()
		if !worthIt {
			return ""
		}
		text, _ := o.drawStatus(context.WithoutCancel(ctx), d.lane, to.Turn, progress) // the next tick tries again
		return text
	})
	return d
}

// drawStatus returns as many of a turn's newest requests as fit one message.
func (o *Outbox) drawStatus(ctx context.Context, l *lane, turn int64, progress string) (string, error) {
	requests, total, err := o.store.Read(ctx).TurnRequests(turn, maxStatusLines)
	if len(requests) == 0 {
		return "", err
	}
	if _, edits := l.adapter.(channels.Editor); !edits {
		requests, total = withoutEdits(l, requests, total)
	}
	lines := make([]string, len(requests))
	for i, r := range requests {
		var awaited []string
		if r.State == approval.Pending {
			awaited = r.Approvers
		}
		lines[i] = r.LogLine(channels.Names(ctx, l.adapter, awaited...))
	}
	for ; ; lines = lines[1:] {
		text := strings.Join(lines, "\n")
		if earlier := total - len(lines); earlier > 0 {
			text = fmt.Sprintf("… %d earlier, which the audit log has\n%s", earlier, text)
		}
		if text = strings.TrimSpace(text + "\n" + progress); len(lines) <= 1 || len(l.adapter.Format(text)) == 1 {
			return text, err
		}
	}
}

// withoutEdits picks what to list where each update is a new message: the request that is pending, or else all of
// them if any had to wait for approval. A terminal has shown the latter already.
func withoutEdits(l *lane, requests []approval.Request, total int) ([]approval.Request, int) {
	if i := slices.IndexFunc(requests, func(r approval.Request) bool { return r.State == approval.Pending }); i >= 0 {
		return requests[i : i+1], 1
	}
	_, isTerminal := l.adapter.(channels.Streamer)
	if isTerminal || !slices.ContainsFunc(requests, func(r approval.Request) bool { return r.Backend != "" }) {
		return nil, 0
	}
	return requests, total
}

// statusMessage returns where a turn's status message is, or nil.
func (o *Outbox) statusMessage(ctx context.Context, turn int64) (*channels.Posted, error) {
	chat, id, err := o.store.Read(ctx).StatusMessage(turn)
	if errors.Is(err, store.ErrNotFound) || err == nil && id == "" {
		return nil, nil
	}
	return &channels.Posted{Chat: chat, ID: id}, err
}

// fillStatus draws a turn's status as it now stands.
func (s sender) fillStatus(d store.Delivery, p *parcel) (wanted bool, err error) {
	if _, edits := s.lane.adapter.(channels.Editor); edits {
		p.Replaces, err = s.statusMessage(s.finishing, d.Turn)
	}
	if err != nil || p.Replaces == nil && p.Status == EditStatus {
		return false, err
	}
	text, err := s.drawStatus(s.finishing, s.lane, d.Turn, "")
	if err != nil || text == "" {
		return false, err
	}
	p.Text = &s.lane.adapter.Format(s.mask.Mask(text))[0]
	return true, nil
}
