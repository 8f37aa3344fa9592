package store

import (
	"slices"
	"time"
)

// Token is a key to a part of the control API. Its secret is not stored.
type Token struct {
	Name    string     `json:"name"`
	Scope   TokenScope `json:"scope"`
	Created time.Time  `json:"created"`
	Digest  string     `json:"-"` // see [Digest]
}

// TokenScope says what a token opens.
type TokenScope string

// The scopes. Neither can change anything.
const (
	ScopeRead    TokenScope = "read"
	ScopeMetrics TokenScope = "metrics"
)

const tokenColumns = `name, scope, created_at, digest`

func (t *Token) columns() []any {
	return []any{&t.Name, (*string)(&t.Scope), fromMillis{&t.Created}, &t.Digest}
}

// AddToken stores a token, or fails with [ErrDuplicate] if its name is taken.
func (tx *Tx) AddToken(t Token) error {
	n, err := tx.change(`INSERT INTO tokens (`+tokenColumns+`) VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO NOTHING`,
		t.Name, string(t.Scope), t.Created.UnixMilli(), t.Digest)
	if err == nil && n == 0 {
		return ErrDuplicate
	}
	return err
}

// RemoveToken ends a token, or fails with [ErrNotFound].
func (tx *Tx) RemoveToken(name string) (Token, error) {
	return one(tx.Reader, (*Token).columns, `DELETE FROM tokens WHERE name = $1 RETURNING `+tokenColumns, name)
}

// Token returns the token with a digest, or [ErrNotFound].
func (r Reader) Token(digest string) (Token, error) {
	return one(r, (*Token).columns, `SELECT `+tokenColumns+` FROM tokens WHERE digest = $1`, digest)
}

// Tokens returns every token, by name.
func (r Reader) Tokens() ([]Token, error) {
	return all(r, (*Token).columns, `SELECT `+tokenColumns+` FROM tokens ORDER BY name`)
}

// adoptTokens replaces a backup's tokens with those of the later store, since any of the others
// may have been revoked. It returns the names of those that have ended.
func (tx *Tx) adoptTokens(later Reader) (ended []string, err error) {
	current, err := later.Tokens()
	if err != nil {
		return nil, err
	}
	old, err := all(tx.Reader, (*Token).columns, `DELETE FROM tokens RETURNING `+tokenColumns)
	for _, t := range old {
		if !slices.ContainsFunc(current, func(c Token) bool { return c.Name == t.Name }) {
			ended = append(ended, t.Name)
		}
	}
	for _, t := range current {
		if err == nil {
			err = tx.AddToken(t)
		}
	}
	slices.Sort(ended)
	return ended, err
}
