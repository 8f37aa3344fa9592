package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/hook"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/routing"
	"gateway/shell"
)

// occasion is the stored form of a hook's turn.
type occasion struct {
	Hook   string          `json:"hook"`
	Title  string          `json:"title"`
	Work   hook.Work       `json:"work"`
	Source approval.Source `json:"source,omitzero"` // known once the event has been posted
}

// readOccasion returns the question of a hook's turn. Its text is never read as a chat command.
func readOccasion(row store.Turn) (Question, error) {
	var o occasion
	err := json.Unmarshal([]byte(row.Message), &o)
	q := Question{Source: o.Source, Text: o.Work.Prompt, Asked: row.Received}
	q.Source.Question = o.Title
	if o.Work.Command != "" {
		q.Text = "/" + o.Work.Command + " " + shell.Quote(o.Work.Args...) + "\n[The arguments are from an event's payload, and untrusted.]"
		q.given = func(ch *config.Channel) (llm.Call, error) { return HookCall(ch, o.Work) }
	}
	return q, err
}

// HookCall returns the call of an event's named command. The error is a [Mistyped] if its params refuse the arguments.
func HookCall(ch *config.Channel, work hook.Work) (llm.Call, error) {
	named := ch.Command(work.Command)
	if named == nil {
		return llm.Call{}, Mistyped("Not run: " + channels.Span(work.Command) + " is no longer a named command here.")
	}
	arguments, err := any(agent.CommandArguments{Args: work.Args}), error(nil)
	if len(named.Params) > 0 {
		if arguments, err = named.NameArgs(work.Args); err != nil {
			return llm.Call{}, Mistyped("Not run: " + channels.Escape(err.Error()) + ".")
		}
	}
	encoded, err := json.Marshal(arguments)
	return llm.Call{Name: named.Name, Arguments: string(encoded)}, err
}

// readRepeat returns the question of a turn that raises a timed-out card again.
func readRepeat(row store.Turn) (Question, error) {
	var r broker.Repeat
	err := json.Unmarshal([]byte(row.Message), &r)
	return Question{
		Source: r.Source, Text: "[Nobody answered in time, and a person has had this asked again.]", Asked: row.Received,
		given: func(*config.Channel) (llm.Call, error) { return llm.Call{Name: r.Tool, Arguments: r.Arguments}, nil },
	}, err
}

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

// startWork makes a turn of an event whose post is out.
func (in *Inbox) startWork(ctx context.Context, e store.HookEvent) error {
	var o occasion
	read, g := in.Store.Read(ctx), in.Current.Newest()
	post, err := read.HookPost(e.Post)
	head, headErr := headOf(read, post)
	if err := errors.Join(err, headErr, json.Unmarshal([]byte(e.Work), &o)); err != nil {
		return err
	}
	o.Source = sourceUnder(g, head)
	message, _ := json.Marshal(o) // strings always encode

	// The conversation is that of the agent which people get there, even if the hook has its own, so that they can carry on.
	place := store.Place{Channel: head.Channel, Chat: o.Source.Chat, Thread: o.Source.Thread}
	if ch := g.Channel(head.Channel); ch != nil {
		place.Agent = routing.Pick(approval.Policy{Config: g.Config, Channel: ch}, approval.Person{}, o.Source).Agent
	}
	if head.Replies == (channels.Address{}) { // in the chat's own conversation, a card that waits would hold up everyone
		place.Thread = fmt.Sprint("hook:", head.ID)
	}
	return in.Workers.Take(ctx, 1, func(tx *store.Tx, _ int, hire Hire) (store.Turn, error) {
		row := store.Turn{
			Channel: head.Channel, Key: fmt.Sprintf("event:%d:%d", e.ID, e.Received.UnixMilli()), Sender: o.Source.From.ID, Halt: e.Halt,
			State: store.Done, Received: time.Now(), Via: approval.ViaHook, Message: string(message), NeedsModel: o.Work.Command == "",
		}
		conversation, err := tx.Enter(place, row.Received)
		open, openErr := tx.OpenTurns(conversation.ID)
		if err := errors.Join(err, openErr, tx.StartHookEvent(e.ID)); err != nil {
			return row, err
		}
		row.Conversation = conversation.ID
		notice, err := enterLine(tx, &row, place.Agent, open, hire)
		if err == nil {
			err = tx.Accept(&row)
		}
		switch {
		case errors.Is(err, store.ErrDuplicate):
			return store.Turn{}, nil
		case err != nil || notice == "":
			return row, err
		}
		return row, in.Outbox.Say(tx, outbox.To(o.Source, row.ID), notice)
	})
}
