package store

import "errors"

// HasEither reports whether a channel has stored a message under one of two keys.
func (r Reader) HasEither(channel, key, other string) (bool, error) {
	return value[bool](r, `SELECT EXISTS (SELECT 1 FROM inbox WHERE channel = $1 AND message_key IN ($2, $3))`,
		channel, indexable(key), indexable(other))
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
