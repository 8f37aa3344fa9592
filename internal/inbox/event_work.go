package inbox

import (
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
	"gateway/internal/hook"
	"gateway/internal/store"
	"gateway/routing"
	"gateway/shell"
)

// hookTurn is the stored form of a hook's turn.
type hookTurn struct {
	Hook   string          `json:"hook"`
	Title  string          `json:"title"`
	Work   hook.Work       `json:"work"`
	Source approval.Source `json:"source,omitzero"` // known once the event has been posted
}

// readHookTurn returns the question of a hook's turn. Its text is never read as a chat command.
func readHookTurn(row store.Turn) (Question, error) {
	var turn hookTurn
	err := json.Unmarshal([]byte(row.Message), &turn)
	q := Question{Source: turn.Source, Text: turn.Work.Prompt}
	q.Source.Question = turn.Title
	if turn.Work.Command != "" {
		q.Text = "/" + turn.Work.Command + " " + shell.Quote(turn.Work.Args...) + "\n[The arguments are from an event's payload, and untrusted.]"
		q.given = func(ch *config.Channel) (llm.Call, error) { return HookCall(ch, turn.Work) }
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

// startWork makes a turn of an event whose post is out.
func (in *Inbox) startWork(ctx context.Context, e store.HookEvent) error {
	var turn hookTurn
	read, g := in.Store.Read(ctx), in.Current.Newest()
	post, err := read.HookPost(e.Post)
	head, headErr := headOf(read, post)
	if err := errors.Join(err, headErr, json.Unmarshal([]byte(e.Work), &turn)); err != nil {
		return err
	}
	turn.Source = sourceUnder(g, head)
	message, _ := json.Marshal(turn) // strings always encode

	// The conversation is that of the agent which people get there, even if the hook has its own, so that they can carry on.
	place := store.Place{Channel: head.Channel, Chat: turn.Source.Chat, Thread: turn.Source.Thread}
	if ch := g.Channel(head.Channel); ch != nil {
		place.Agent = routing.Pick(approval.Policy{Config: g.Config, Channel: ch}, approval.Person{}, turn.Source).Agent
	}
	if head.Replies == (channels.Address{}) { // in the chat's own conversation, a card that waits would hold up everyone
		place.Thread = fmt.Sprint("hook:", head.ID)
	}
	return in.Workers.Take(ctx, 1, func(tx *store.Tx, _ int, hire Hire) (store.Turn, error) {
		row := store.Turn{
			Channel: head.Channel, Key: fmt.Sprintf("event:%d:%d", e.ID, e.Received.UnixMilli()), Sender: turn.Source.From.ID, Halt: e.Halt,
			State: store.Done, Received: time.Now(), Via: approval.ViaHook, Message: string(message), NeedsModel: turn.Work.Command == "",
		}
		conversation, err := tx.Enter(place, row.Received)
		open, openErr := tx.OpenTurns(conversation.ID)
		if err := errors.Join(err, openErr, tx.StartHookEvent(e.ID)); err != nil {
			return row, err
		}
		row.Conversation = conversation.ID
		if _, err := enterLine(tx, &row, place.Agent, open, hire); err != nil { // it drops no event, so there is no notice
			return row, err
		}
		if err = tx.Accept(&row); errors.Is(err, store.ErrDuplicate) {
			return store.Turn{}, nil
		}
		return row, err
	})
}
