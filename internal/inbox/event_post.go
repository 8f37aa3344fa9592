package inbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/app/generation"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// ServeEvents has stored events posted, and starts the work of each once its post is out. It returns when ctx ends.
func (in *Inbox) ServeEvents(ctx context.Context) {
	in.Store.Follow(ctx, store.HookChanged, func([]string, bool) (time.Time, error) {
		next, err := in.sendPosts(ctx)
		events, readErr := in.Store.Read(ctx).StartableHookEvents()
		for _, e := range events {
			err = cmp.Or(err, in.startWork(ctx, e))
		}
		return next, cmp.Or(err, readErr)
	})
}

// sendPosts gives the outbox the posts that are due, and returns when the next one is.
func (in *Inbox) sendPosts(ctx context.Context) (next time.Time, err error) {
	read := in.Store.Read(ctx)
	posts, err := read.UnsentHookPosts()
	for _, p := range posts {
		head, headErr := headOf(read, p)
		switch {
		case err != nil || headErr != nil:
			return next, cmp.Or(err, headErr)
		case head.ID != p.ID && head.Sent.IsZero(): // its thread is not there yet
		case !p.Due.After(time.Now()):
			err = in.Store.Write(ctx, func(tx *store.Tx) error { return in.sendPost(tx, p.ID, head) })
		case next.IsZero() || p.Due.Before(next):
			next = p.Due
		}
	}
	return next, err
}

func (in *Inbox) sendPost(tx *store.Tx, id int64, head store.HookPost) error {
	p, err := tx.LockHookPost(id)
	if err != nil || p.Sending || p.Due.IsZero() {
		return err
	}
	if head.ID == p.ID { // it goes in the chat, and not under itself
		head.At, head.Replies = channels.Posted{}, channels.Address{}
	}
	p.Due, p.Sending = time.Time{}, true
	if err := tx.SaveHookPost(&p); err != nil {
		return err
	}
	return in.Outbox.ShowHookPost(tx, outbox.To(sourceUnder(in.Current.Newest(), head), 0), p)
}

// headOf returns the post in whose thread p is, or p itself if there is none.
func headOf(read store.Reader, p store.HookPost) (store.HookPost, error) {
	if p.Under == 0 {
		return p, nil
	}
	head, err := read.HookPost(p.Under)
	if errors.Is(err, store.ErrNotFound) {
		return p, nil
	}
	return head, err
}

// sourceUnder returns the hook as someone who speaks in a post's thread, or else in reply to it.
func sourceUnder(g *generation.Generation, head store.HookPost) approval.Source {
	s := approval.Source{
		From: generation.HookPerson(head.Hook), Channel: head.Channel,
		Chat: cmp.Or(head.At.Chat, head.Chat), ChatKind: channels.Channel, ReplyTo: head.At.ID,
	}
	switch ch := g.Channel(head.Channel); {
	case ch == nil:
	case ch.Platform.IsPerson != nil && ch.Platform.IsPerson(head.Chat):
		s.ChatKind = channels.DM
	case ch.Platform.OnlyGroups:
		s.ChatKind = channels.Group
	}
	if thread := head.Replies; thread != (channels.Address{}) {
		if thread.Chat != s.Chat {
			s.Within = s.Chat
		}
		s.Chat, s.Thread, s.ReplyTo = thread.Chat, thread.Thread, ""
	}
	return s
}
