package store

import (
	"errors"
	"time"

	"gateway/approval"
)

// TurnState is where a turn stands. At most one of a conversation's turns is
// Ready, Running or Waiting; the others are Queued.
type TurnState string

// The states of a turn.
const (
	Queued  TurnState = "queued"
	Ready   TurnState = "ready"
	Running TurnState = "running"
	Waiting TurnState = "waiting" // for a request to be decided
	Done    TurnState = "done"
)

// Halt says why a turn must not go on. It is empty while it may.
type Halt string

// The reasons to halt.
const (
	Stopped  Halt = "stopped"  // someone asked
	Restored Halt = "restored" // it comes from a backup, and may have been answered since
	Dropped  Halt = "dropped"  // its sender had too many waiting
)

var (
	// ErrDuplicate reports that a message has been stored before.
	ErrDuplicate = errors.New("message already received")
	// ErrNotOwner reports that a turn has passed to another process.
	ErrNotOwner = errors.New("the turn is no longer ours")
)

// Turn is a received message, and the work of answering it.
type Turn struct {
	ID           int64
	Channel      string
	Key          string
	Conversation int64
	Sender       string
	State        TurnState
	Owner        string // the [Lease] that it runs under
	Halt         Halt
	Remembered   bool // later turns show it to the model
	Received     time.Time
	Via          approval.Via // what started it
	Message      string       // JSON, whose shape depends on Via
	// NeedsModel is set if, on getting a worker, it first asks a model.
	NeedsModel bool
}

const turnColumns = `id, channel, message_key, conversation_id, sender, state, owner, halt, remembered, received_at, via, message, needs_model`

func (t *Turn) columns() []any {
	return []any{&t.ID, &t.Channel, &t.Key, &t.Conversation, &t.Sender, &t.State, &t.Owner, &t.Halt, &t.Remembered,
		fromMillis{&t.Received}, &t.Via, &t.Message, &t.NeedsModel}
}

// Accept stores t and sets its ID, or returns [ErrDuplicate]. If t is Running
// under a lease that has lapsed, it becomes Ready instead.
func (tx *Tx) Accept(t *Turn) (err error) {
	if t.State == Running && tx.leased != "" {
		if leased, err := value[bool](tx.Reader, `SELECT TRUE`+tx.leased, t.Owner); err != nil {
			return err
		} else if !leased {
			t.State, t.Owner = Ready, ""
		}
	}
	t.ID, err = value[int64](tx.Reader, `INSERT INTO inbox
		(channel, message_key, conversation_id, sender, state, owner, remembered, received_at, via, message, halt, needs_model)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (channel, message_key) DO NOTHING RETURNING id`,
		t.Channel, indexable(t.Key), t.Conversation, t.Sender, string(t.State), t.Owner, t.Remembered, t.Received.UnixMilli(),
		string(t.Via), t.Message, string(t.Halt), t.NeedsModel)
	if errors.Is(err, ErrNotFound) {
		return ErrDuplicate
	}
	if t.State == Ready {
		tx.signalReady(t.ID)
	}
	return err
}

// HasEither reports whether a channel has stored a message under one of two keys.
func (r Reader) HasEither(channel, key, other string) (bool, error) {
	return exists(r, `inbox WHERE channel = $1 AND message_key IN ($2, $3)`,
		channel, indexable(key), indexable(other))
}

// UseKey returns [ErrDuplicate] if a channel has had an event with that key, and else remembers it.
func (tx *Tx) UseKey(channel, key string, now time.Time) error {
	return tx.Accept(&Turn{Channel: channel, Key: key, Via: approval.ViaHook, State: Done, Received: now})
}

// KeyUsedSince reports whether [Tx.UseKey] has remembered a key after the given time.
func (r Reader) KeyUsedSince(channel, key string, since time.Time) (bool, error) {
	return exists(r, `inbox WHERE channel = $1 AND message_key = $2 AND received_at > $3`,
		channel, indexable(key), since.UnixMilli())
}

// OpenTurn is a turn that has not finished.
type OpenTurn struct {
	ID           int64
	Conversation int64
	Sender       string
	State        TurnState
	Received     time.Time
}

const selectOpenTurns = `SELECT id, conversation_id, sender, state, received_at FROM inbox WHERE state <> 'done'`

func (t *OpenTurn) columns() []any {
	return []any{&t.ID, &t.Conversation, &t.Sender, &t.State, fromMillis{&t.Received}}
}

// OpenTurn returns a turn that has not finished.
func (r Reader) OpenTurn(id int64) (OpenTurn, error) {
	return one(r, (*OpenTurn).columns, selectOpenTurns+` AND id = $1`, id)
}

// OpenTurns returns a conversation's unfinished turns, oldest first.
func (r Reader) OpenTurns(conversation int64) ([]OpenTurn, error) {
	return all(r, (*OpenTurn).columns, selectOpenTurns+` AND conversation_id = $1 ORDER BY id`, conversation)
}

// OpenTurnsInChat returns the unfinished turns in all the threads of a chat.
func (r Reader) OpenTurnsInChat(channel, chat string) ([]OpenTurn, error) {
	return all(r, (*OpenTurn).columns, `SELECT i.id, i.conversation_id, i.sender, i.state, i.received_at
		FROM conversations c JOIN inbox i ON i.conversation_id = c.id
		WHERE c.channel = $1 AND c.chat = $2 AND i.state <> 'done' ORDER BY i.id`, channel, indexable(chat))
}

// SaveTurn stores the state of a running turn, and adds to
// its conversation's tokens. It refreshes t.Halt. When the turn is Done,
// the next one becomes ready. It fails with [ErrNotOwner] if the lease has lapsed.
func (tx *Tx) SaveTurn(t *Turn, used Tokens) (err error) {
	if used != (Tokens{}) || tx.forUpdate != "" { // the update is also the conversation's lock
		err := tx.exec(`UPDATE conversations SET input_tokens = input_tokens + $2, output_tokens = output_tokens + $3,
			cached_tokens = cached_tokens + $4 WHERE id = $1`,
			t.Conversation, used.Input, used.Output, used.Cached)
		if err != nil {
			return err
		}
	}
	set, args := `halt = halt`, []any{t.Owner, t.ID}
	if t.State != Running { // setting state, even to its old value, rewrites the indexes on it
		set, args = `state = $3`, append(args, string(t.State))
	}
	t.Halt, err = value[Halt](tx.Reader, `UPDATE inbox SET `+set+`
		WHERE id = $2 AND owner = $1 AND state = 'running'`+tx.leased+` RETURNING halt`, args...)
	switch {
	case errors.Is(err, ErrNotFound):
		return ErrNotOwner
	case err != nil || t.State != Done:
		return err
	}
	return tx.readyNext(t.Conversation)
}

// ReleaseTurn gives up a running turn, so that it is resumed from what was last saved.
func (tx *Tx) ReleaseTurn(t *Turn) error {
	return tx.makeReady(t.ID, `UPDATE inbox SET state = 'ready', owner = '' WHERE id = $1 AND owner = $2 AND state = 'running'`, t.ID, t.Owner)
}

// DeferTurn is [Tx.ReleaseTurn] for a turn that is to wait for a share of the model.
func (tx *Tx) DeferTurn(t *Turn) error {
	return errors.Join(tx.exec(`UPDATE inbox SET needs_model = TRUE WHERE id = $1`, t.ID), tx.ReleaseTurn(t))
}

// wakeTurn makes a turn ready if it was waiting. To act on a decision, it needs no model.
func (tx *Tx) wakeTurn(id int64) error {
	return tx.makeReady(id, `UPDATE inbox SET state = 'ready', owner = '', needs_model = FALSE WHERE id = $1 AND state = 'waiting'`, id)
}

// freeTurns makes ready the running turns that meet an SQL condition.
func (tx *Tx) freeTurns(condition string, args ...any) error {
	return tx.makeReady(0, `UPDATE inbox SET state = 'ready', owner = '' WHERE state <> 'done' AND state = 'running' AND `+condition, args...)
}

// makeReady runs an update that may make turns ready, and tells the workers to look from the id oldest on.
func (tx *Tx) makeReady(oldest int64, update string, args ...any) error {
	n, err := tx.change(update, args...)
	if n > 0 {
		tx.signalReady(oldest)
	}
	return err
}

// StopTurn drops a turn that is queued, and asks any other to stop.
func (tx *Tx) StopTurn(t OpenTurn) error {
	// Whoever decides a request locks it before its turn, so the same order is kept here.
	if err := errors.Join(tx.lockConversation(t.Conversation), tx.lockRows(`SELECT 1 FROM requests WHERE turn_id = $1`, t.ID)); err != nil {
		return err
	}
	tx.signal(TurnStopped, "")
	tx.signal(TurnReady, "") // if it waits for a share of the model, it now needs none
	return tx.exec(`UPDATE inbox SET halt = 'stopped', needs_model = FALSE, state = CASE state WHEN 'queued' THEN 'done' ELSE state END
		WHERE id = $1`, t.ID)
}

// StoppedTurns returns the ids of owner's running turns that were asked to stop.
func (r Reader) StoppedTurns(owner string) ([]int64, error) {
	return all(r, cell[int64], `SELECT id FROM inbox WHERE state <> 'done' AND state = 'running' AND halt = 'stopped' AND owner = $1`, owner)
}
