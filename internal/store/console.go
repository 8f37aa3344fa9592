package store

import (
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

// AddConsoleMessage stores a message, with its file if it has one.
func (tx *Tx) AddConsoleMessage(body string, file File) (id int64, err error) {
	tx.signal(ConsoleChanged, "")
	return value[int64](tx.Reader, `INSERT INTO console_messages (created_at, body, file, file_size) VALUES ($1, $2, $3, $4) RETURNING id`,
		time.Now().UnixMilli(), body, file.ID, file.Size)
}

// EditConsoleMessage replaces a message's body, or fails with [ErrNotFound].
func (tx *Tx) EditConsoleMessage(id int64, body string) error {
	tx.signal(ConsoleChanged, "")
	_, err := value[int64](tx.Reader, `UPDATE console_messages SET body = $2 WHERE id = $1 RETURNING id`, id, body)
	return err
}

// ConsoleMessages returns, oldest first, the last limit messages whose ids are below before.
func (r Reader) ConsoleMessages(before int64, limit int) ([]ConsoleMessage, error) {
	messages, err := all(r, (*ConsoleMessage).columns, `SELECT id, created_at, body FROM console_messages
		WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
	slices.Reverse(messages)
	return messages, err
}

// ConsoleFile returns a message's file.
func (r Reader) ConsoleFile(id int64) (File, error) {
	return one(r, (*File).columns, `SELECT file, file_size FROM console_messages WHERE id = $1 AND file <> ''`, id)
}
