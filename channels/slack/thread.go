package slack

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/url"
	"slices"

	"gateway/channels"
)

// Slack lists a thread from its start, so the newest replies are behind all the others.
const (
	threadPage     = "999"
	maxThreadPages = 5
)

// ThreadRoot implements [channels.ThreadReader].
func (a *Adapter) ThreadRoot(ctx context.Context, m channels.Message) (channels.Quote, error) {
	if m.Thread == "" || m.Thread == m.ID {
		return channels.Quote{}, nil
	}
	root, err := a.message(ctx, m.Chat, m.Thread)
	q := (&reader{Adapter: a, ctx: ctx}).quote(root.body)
	if q.From = cmp.Or(root.Username, root.Program.Name); q.From == "" && root.User != "" {
		q.From = a.nameOf(ctx, root.User)
	}
	q.Own = root.User == m.Sender.ID && root.BotID == "" && len(root.Attachments) == 0
	return q, err
}

// ThreadReplies implements [channels.ThreadReader].
func (a *Adapter) ThreadReplies(ctx context.Context, m channels.Message, after string) iter.Seq2[channels.Reply, error] {
	return func(yield func(channels.Reply, error) bool) {
		if m.Thread == "" || m.Thread == m.ID {
			return
		}
		self, err := a.identity(ctx)
		var events []event
		if err == nil {
			events, err = a.repliesBetween(ctx, m.Address, cmp.Or(after, m.Thread), m.ID)
		}
		if err != nil {
			yield(channels.Reply{}, err)
			return
		}
		r := &reader{Adapter: a, ctx: ctx}
		for _, e := range slices.Backward(events) {
			reply := channels.Reply{ID: e.TS, Ours: e.User == self.UserID, Quote: r.quote(e.body)}
			reply.Sender = channels.Sender{ID: e.User, Bot: e.BotID != "" || e.User == "" || isSlack(e.User)}
			if reply.Own = len(e.Attachments) == 0; !yield(reply, nil) {
				return
			}
		}
	}
}

func (a *Adapter) repliesBetween(ctx context.Context, in channels.Address, after, before string) (events []event, err error) {
	form := url.Values{"channel": {in.Chat}, "ts": {in.Thread}, "oldest": {after}, "latest": {before}, "limit": {threadPage}}
	for range maxThreadPages {
		p, err := a.listMessages(ctx, "conversations.replies", form)
		if err != nil {
			return nil, classify("conversations.replies", err)
		}
		// The root comes whatever the bounds are.
		events = append(events, slices.DeleteFunc(p.Messages, func(e event) bool { return e.TS == in.Thread })...)
		if p.ResponseMetadata.Cursor == "" {
			return events, nil
		}
		form.Set("cursor", p.ResponseMetadata.Cursor)
	}
	return nil, errors.New("the thread is too long to read to its end")
}

// OpenThread implements [channels.Threader]. On Slack, a thread begins with its first reply.
func (*Adapter) OpenThread(_ context.Context, under channels.Posted, _ string) (channels.Address, error) {
	return channels.Address{Chat: under.Chat, Thread: under.ID}, nil
}
