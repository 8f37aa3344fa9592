package store

// Transcript is what a turn has saved: for each save, a JSON list of the entries that it added.
type Transcript []string

// Size returns its length in bytes.
func (t Transcript) Size() (n int) {
	for _, entries := range t {
		n += len(entries)
	}
	return n
}

// Append adds a JSON list of entries to a turn's transcript, which has position entries so far.
func (tx *Tx) Append(turn int64, position int, entries string) error {
	return tx.exec(`INSERT INTO transcripts (turn_id, position, entries) VALUES ($1, $2, $3)`, turn, position, entries)
}

// Transcript returns a turn's transcript, which is empty until its first step has been saved.
func (r Reader) Transcript(turn int64) (Transcript, error) {
	return all(r, cell[string], `SELECT entries FROM transcripts WHERE turn_id = $1 ORDER BY position`, turn)
}

// PastTurn is a turn that has finished.
type PastTurn struct {
	ID         int64
	Transcript Transcript
}

type pastSave struct {
	turn    int64
	entries string
}

func (s *pastSave) columns() []any { return []any{&s.turn, &s.entries} }

// History returns the newest remembered turns that have finished, oldest first.
func (r Reader) History(conversation int64, limit int) (turns []PastTurn, err error) {
	saves, err := all(r, (*pastSave).columns, `SELECT turn_id, entries FROM transcripts WHERE turn_id IN
		(SELECT id FROM inbox WHERE conversation_id = $1 AND remembered AND state = 'done' ORDER BY id DESC LIMIT $2)
		ORDER BY turn_id, position`, conversation, limit)
	for _, s := range saves {
		if len(turns) == 0 || turns[len(turns)-1].ID != s.turn {
			turns = append(turns, PastTurn{ID: s.turn})
		}
		last := &turns[len(turns)-1]
		last.Transcript = append(last.Transcript, s.entries)
	}
	return turns, err
}

// dropTranscripts removes the transcripts of the given turns.
func (tx *Tx) dropTranscripts(turns []int64) error {
	for _, id := range turns {
		if err := tx.exec(`DELETE FROM transcripts WHERE turn_id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}
