package store

import (
	"errors"
	"iter"
	"slices"
	"time"
)

// ConsoleChanged is the topic of new and edited messages in the console's chat. It has no keys.
const ConsoleChanged Topic = "console"

// ConsoleMessage is one message in the console's chat.
type ConsoleMessage struct {
	ID      int64
	Created time.Time
	Body    string // JSON
}

func (m *ConsoleMessage) columns() []any { return []any{&m.ID, fromMillis{&m.Created}, &m.Body} }

// AddConsoleMessage stores a message, with the content of its file if it has one.
func (tx *Tx) AddConsoleMessage(body string, data []byte) (id int64, err error) {
	tx.signal(ConsoleChanged, "")
	return value[int64](tx.Reader, `INSERT INTO console_messages (created_at, body, data) VALUES ($1, $2, $3) RETURNING id`, time.Now().UnixMilli(), body, data)
}

// EditConsoleMessage replaces a message's body, or fails with [ErrNotFound].
func (tx *Tx) EditConsoleMessage(id int64, body string) error {
	tx.signal(ConsoleChanged, "")
	_, err := value[int64](tx.Reader, `UPDATE console_messages SET body = $2 WHERE id = $1 RETURNING id`, id, body)
	return err
}

// ConsoleMessages returns, oldest first, the last limit messages whose ids are below before.
func (r Reader) ConsoleMessages(before int64, limit int) ([]ConsoleMessage, error) {
	messages, err := all[ConsoleMessage](r, `SELECT id, created_at, body FROM console_messages WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
	slices.Reverse(messages)
	return messages, err
}

// ConsoleFile returns the content of a message's file.
func (r Reader) ConsoleFile(id int64) ([]byte, error) {
	return value[[]byte](r, `SELECT data FROM console_messages WHERE id = $1 AND data IS NOT NULL`, id)
}

// EachPending yields up to limit of the pending requests, the most urgent first,
// after leaving out skip of them. It has read them all before it decodes the
// first, so a slow consumer holds no connection.
func (r Reader) EachPending(skip, limit int) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		bodies, err := values[string](r, `SELECT body FROM requests WHERE state = 'pending' ORDER BY deadline, seq LIMIT $1 OFFSET $2`, limit, skip)
		if err != nil {
			yield(Request{}, err)
		}
		var request Request
		for _, body := range bodies {
			request = Request{}
			if err := (fromJSON{&request}).Scan(body); !yield(request, err) {
				return
			}
		}
	}
}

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
