package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
)

// Logins are notes. Each is named by a digest, and holds the time at which it ends, and then its holder as JSON.
const (
	loginScope = "login"
	loginTime  = "20060102150405" // text order is time order
)

// LinkLife is how long a login link waits to be used.
const LinkLife = 15 * time.Minute

// Holder is whom a console session or a login link stands for. The zero value is the operator.
type Holder struct {
	Channel string `json:"channel,omitempty"`
	User    string `json:"user,omitempty"`
	Name    string `json:"name,omitempty"`
	Chat    string `json:"chat,omitempty"` // their direct chat, by whose id a config may name them
}

// Digest returns what is stored in place of a random secret.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func sortable(t time.Time) string { return t.UTC().Format(loginTime) }

// readLogin returns the holder in a login's note, or [ErrNotFound] if it has ended.
func readLogin(note string, now time.Time) (h Holder, err error) {
	if len(note) < len(loginTime) || note[:len(loginTime)] <= sortable(now) {
		return h, ErrNotFound
	}
	if holder := note[len(loginTime):]; holder != "" { // the first format has none
		err = json.Unmarshal([]byte(holder), &h)
	}
	return h, err
}

// AddLogin keeps the digest of a session or a login link, and drops those that have ended.
func (tx *Tx) AddLogin(digest string, h Holder, now, until time.Time) error {
	holder, err := json.Marshal(h)
	return errors.Join(err,
		tx.exec(`DELETE FROM notes WHERE scope = $1 AND substr(value, 1, 14) <= $2`, loginScope, sortable(now)),
		tx.SetNote(loginScope, digest, sortable(until)+string(holder)))
}

// Login returns the holder of a digest. It fails with [ErrNotFound] unless that was added and has not ended.
func (r Reader) Login(digest string, now time.Time) (Holder, error) {
	note, err := r.Note(loginScope, digest)
	if err != nil {
		return Holder{}, err
	}
	return readLogin(note, now)
}

// TakeLogin ends a login, and returns its holder. It fails with [ErrNotFound] if it had ended already.
func (tx *Tx) TakeLogin(digest string, now time.Time) (Holder, error) {
	note, err := value[string](tx.Reader, `DELETE FROM notes WHERE scope = $1 AND name = $2 RETURNING value`, loginScope, digest)
	if err != nil {
		return Holder{}, err
	}
	return readLogin(note, now)
}

// Logins returns the digests of the live sessions and links, by holder.
func (r Reader) Logins(now time.Time) (map[Holder][]string, error) {
	notes, err := all(r, pair[string], `SELECT name, value FROM notes WHERE scope = $1`, loginScope)
	digests := map[Holder][]string{}
	for _, note := range notes {
		if h, err := readLogin(note[1], now); err == nil {
			digests[h] = append(digests[h], note[0])
		}
	}
	return digests, err
}
