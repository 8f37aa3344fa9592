package store

// Note returns a small value that was kept with [Tx.SetNote], or "".
func (r Reader) Note(scope, name string) (string, error) {
	return value[string](r, `SELECT coalesce((SELECT value FROM notes WHERE scope = $1 AND name = $2), '')`, scope, indexable(name))
}

// SetNote keeps a small value, such as a cursor. An empty one removes the note.
func (tx *Tx) SetNote(scope, name, value string) error {
	if value == "" {
		return tx.exec(`DELETE FROM notes WHERE scope = $1 AND name = $2`, scope, indexable(name))
	}
	return tx.exec(`INSERT INTO notes (scope, name, value) VALUES ($1, $2, $3)
		ON CONFLICT (scope, name) DO UPDATE SET value = $3`, scope, indexable(name), value)
}

// ChangeNote is [Tx.SetNote], and reports whether the value is new. Of replicas that set the same one, only one is told so.
func (tx *Tx) ChangeNote(scope, name, value string) (changed bool, err error) {
	if err := tx.serialise("note " + scope + " " + name); err != nil {
		return false, err
	}
	if was, err := tx.Note(scope, name); err != nil || was == value {
		return false, err
	}
	return true, tx.SetNote(scope, name, value)
}
