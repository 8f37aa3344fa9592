package store

// SetStatusMessage notes the platform's id of the message that shows a turn's work, and its chat.
func (tx *Tx) SetStatusMessage(turn int64, chat, id string) error {
	return tx.exec(`UPDATE inbox SET status_chat = $2, status_id = $3 WHERE id = $1`, turn, chat, id)
}

// StatusMessage returns what [Tx.SetStatusMessage] has set. The id is empty if there is none.
func (r Reader) StatusMessage(turn int64) (chat, id string, err error) {
	at, err := one(r, pair[string], `SELECT status_chat, status_id FROM inbox WHERE id = $1`, turn)
	return at[0], at[1], err
}

// StatusMessages returns the turns of a channel by the ids of their status messages.
func (r Reader) StatusMessages(channel string) (map[string]int64, error) {
	type status struct {
		id   string
		turn int64
	}
	rows, err := all(r, func(s *status) []any { return []any{&s.id, &s.turn} },
		`SELECT status_id, id FROM inbox WHERE channel = $1 AND status_id <> ''`, channel)
	turns := make(map[string]int64, len(rows))
	for _, row := range rows {
		turns[row.id] = row.turn
	}
	return turns, err
}
