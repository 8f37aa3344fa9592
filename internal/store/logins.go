package store

import (
	"errors"
	"time"
)

// Logins are notes: each is named by a digest, and holds the time at which it ends.
const loginScope = "login"

// sortable writes t so that text order is time order.
func sortable(t time.Time) string { return t.UTC().Format("20060102150405") }

// AddLogin keeps the digest of a session or a login link, and drops those that have ended.
func (tx *Tx) AddLogin(digest string, now, until time.Time) error {
	return errors.Join(
		tx.exec(`DELETE FROM notes WHERE scope = $1 AND value <= $2`, loginScope, sortable(now)),
		tx.SetNote(loginScope, digest, sortable(until)))
}

// HasLogin reports whether a digest was added and has not ended.
func (r Reader) HasLogin(digest string, now time.Time) (bool, error) {
	until, err := r.Note(loginScope, digest)
	return until > sortable(now), err
}

// TakeLogin ends a login. It fails with [ErrNotFound] if it had ended already.
func (tx *Tx) TakeLogin(digest string, now time.Time) error {
	_, err := value[string](tx.Reader, `DELETE FROM notes WHERE scope = $1 AND name = $2 AND value > $3 RETURNING name`, loginScope, digest, sortable(now))
	return err
}
