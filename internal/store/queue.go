package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// fewTurns is how many turns a person may have queued in a conversation before other people's go ahead of them.
const fewTurns = 5

// Demand is what decides when a turn gets a worker.
type Demand struct {
	Turn       int64
	Channel    string
	Sender     string
	Agent      string
	NeedsModel bool
}

func (d *Demand) columns() []any {
	return []any{&d.Turn, &d.Channel, &d.Sender, &d.Agent, &d.NeedsModel}
}

// ReadyTurns returns the turns that wait for a worker, oldest first, from the given id on.
func (r Reader) ReadyTurns(from int64) ([]Demand, error) {
	return all(r, (*Demand).columns, `SELECT i.id, i.channel, i.sender, coalesce(c.agent, ''), i.needs_model
		FROM inbox i LEFT JOIN conversations c ON c.id = i.conversation_id WHERE i.state = 'ready' AND i.id >= $1 ORDER BY i.id`, from)
}

// OldestChange returns the lowest id that may have become ready, given what a watcher of [TurnReady] took.
func OldestChange(keys []string, everything bool) (from int64) {
	if everything {
		return 0
	}
	for i, key := range keys {
		if id, _ := strconv.ParseInt(key, 10, 64); i == 0 || id < from { // an empty key gives zero
			from = id
		}
	}
	return from
}

func (tx *Tx) signalReady(turn int64) { tx.signal(TurnReady, strconv.FormatInt(turn, 10)) }

// Claim gives owner those of the turns that are still ready.
func (tx *Tx) Claim(owner string, turns ...int64) ([]Turn, error) {
	if len(turns) == 0 {
		return nil, nil
	}
	args, places := []any{owner}, make([]string, len(turns))
	for i, id := range turns {
		args, places[i] = append(args, id), fmt.Sprint("$", i+2)
	}
	// Rows are locked in order, so that two replicas do not wait for each other.
	return all(tx.Reader, (*Turn).columns, `WITH chosen AS MATERIALIZED
		(SELECT id FROM inbox WHERE id IN (`+strings.Join(places, ", ")+`) AND state = 'ready'`+tx.leased+` ORDER BY id`+tx.forUpdate+`)
		UPDATE inbox SET state = 'running', owner = $1 WHERE id IN (SELECT id FROM chosen) RETURNING `+turnColumns, args...)
}

// Enqueue is [Tx.Accept] for a turn that waits: behind the open turns of its conversation, or else for a worker.
// The caller has locked the conversation.
func (tx *Tx) Enqueue(t *Turn) error {
	ahead, err := tx.OpenTurns(t.Conversation)
	if err != nil {
		return err
	}
	t.State = Ready
	if len(ahead) > 0 {
		t.State = Queued
	}
	return tx.Accept(t)
}

// EnqueueBeside is [Tx.Enqueue] in the conversation of an earlier turn.
func (tx *Tx) EnqueueBeside(earlier int64, t *Turn) (err error) {
	t.Conversation, err = value[int64](tx.Reader, `UPDATE conversations SET active_at = $2
		WHERE id = (SELECT conversation_id FROM inbox WHERE id = $1) RETURNING id`, earlier, t.Received.UnixMilli())
	if err != nil {
		return err
	}
	return tx.Enqueue(t)
}

// readyNext gives a conversation whose turn has ended to the oldest queued one, passing over people who have queued many.
func (tx *Tx) readyNext(conversation int64) error {
	open, err := tx.OpenTurns(conversation)
	if err != nil || len(open) == 0 || slices.ContainsFunc(open, func(t OpenTurn) bool { return t.State != Queued }) {
		return err
	}
	queued := map[string]int{}
	for _, t := range open {
		queued[t.Sender]++
	}
	next := open[max(slices.IndexFunc(open, func(t OpenTurn) bool { return queued[t.Sender] <= fewTurns }), 0)]
	return tx.makeReady(next.ID, `UPDATE inbox SET state = 'ready' WHERE id = $1 AND state = 'queued'`, next.ID)
}

// Line is the turns of one person that wait.
type Line struct {
	Length int
	Oldest int64
}

func (l *Line) columns() []any { return []any{&l.Length, &l.Oldest} }

// ReadyLine returns a sender's turns that wait for a worker, in all conversations.
func (r Reader) ReadyLine(channel, sender string) (Line, error) {
	return one(r, (*Line).columns, `SELECT count(*), coalesce(min(id), 0) FROM inbox WHERE state = 'ready' AND channel = $1 AND sender = $2`,
		channel, sender)
}

// DroppedSince reports whether one of a sender's messages after the given turn was [Dropped].
func (r Reader) DroppedSince(turn int64, channel, sender string) (bool, error) {
	return exists(r, `inbox WHERE halt = 'dropped' AND channel = $2 AND sender = $3 AND id > $1`, turn, channel, sender)
}

// UntouchedMessage returns the message of an open turn that has saved no step and was not stopped, or else "".
// Such a turn has changed nothing, and the caller's lock on its conversation keeps it so.
func (tx *Tx) UntouchedMessage(turn int64) (string, error) {
	message, err := value[string](tx.Reader, `SELECT message FROM inbox WHERE id = $1 AND state <> 'done' AND halt = ''
		AND NOT EXISTS (SELECT 1 FROM transcripts WHERE turn_id = $1)`, turn)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return message, err
}

// Withdraw stops a turn and keeps it out of the history, since another takes its place.
func (tx *Tx) Withdraw(t OpenTurn) error {
	if err := tx.StopTurn(t); err != nil {
		return err
	}
	return tx.exec(`UPDATE inbox SET remembered = FALSE WHERE id = $1`, t.ID)
}
