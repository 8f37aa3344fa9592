package store

import (
	"slices"

	"gateway/approval"
)

// SetTask names the request whose approval covers the rest of a turn.
func (tx *Tx) SetTask(turn int64, request string) error {
	return tx.exec(`UPDATE inbox SET task = $2 WHERE id = $1`, turn, request)
}

// Task returns what [Tx.SetTask] has set, or "".
func (r Reader) Task(turn int64) (string, error) {
	return value[string](r, `SELECT coalesce((SELECT task FROM inbox WHERE id = $1), '')`, turn)
}

// OpenTurn returns a turn that has not finished.
func (r Reader) OpenTurn(id int64) (OpenTurn, error) {
	return one(r, (*OpenTurn).columns, `SELECT id, conversation_id, sender, state, received_at FROM inbox WHERE id = $1 AND state <> 'done'`, id)
}

// SetStatusMessage notes the platform's id of the message that shows a turn's work, and its chat.
func (tx *Tx) SetStatusMessage(turn int64, chat, id string) error {
	return tx.exec(`UPDATE inbox SET status_chat = $2, status_id = $3 WHERE id = $1`, turn, chat, id)
}

// StatusMessage returns what [Tx.SetStatusMessage] has set. The id is empty if there is none.
func (r Reader) StatusMessage(turn int64) (chat, id string, err error) {
	at, err := one(r, func(at *[2]string) []any { return []any{&at[0], &at[1]} },
		`SELECT status_chat, status_id FROM inbox WHERE id = $1`, turn)
	return at[0], at[1], err
}

// TurnRequests returns up to limit of a turn's newest requests, oldest first, and how many it has in all.
func (r Reader) TurnRequests(turn int64, limit int) (requests []approval.Request, total int, err error) {
	requests, err = all(r, document[approval.Request], `SELECT body FROM requests
		WHERE seq IN (SELECT seq FROM requests WHERE turn_id = $1 ORDER BY seq DESC LIMIT $2) ORDER BY seq DESC`, turn, limit)
	slices.Reverse(requests)
	if total = len(requests); err == nil && total == limit {
		total, err = value[int](r, `SELECT count(*) FROM requests WHERE turn_id = $1`, turn)
	}
	return requests, total, err
}

// CardDeliveries counts what a request still has to send to a chat.
func (r Reader) CardDeliveries(channel, chat, request string) (int, error) {
	return value[int](r, `SELECT count(*) FROM outbox WHERE channel = $1 AND chat = $2 AND request_id = $3`, channel, indexable(chat), request)
}
