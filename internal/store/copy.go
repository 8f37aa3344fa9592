package store

import (
	"context"
	"errors"
	"fmt"
)

// tables is all that a copy holds, each with its generated column if it has one.
var tables = []struct{ name, serial string }{
	{"conversations", "id"}, {"inbox", "id"}, {"requests", "seq"}, {"outbox", "id"}, {"console_messages", "id"},
	{"hook_posts", "id"}, {"hook_events", "id"}, {"usage", ""},
	{"transcripts", ""}, {"file_parts", ""}, {"grants", ""}, {"pairings", ""}, {"audit", ""}, {"audit_ends", ""}, {"notes", ""},
	{"tokens", ""}, {"audit_questions", ""},
}

// ErrNotEmpty reports that a store already holds something.
var ErrNotEmpty = errors.New("the database is not empty")

// Import copies a store that has stopped into s, or fails with [ErrNotEmpty].
// Its work goes on as after a restart.
func (s *Store) Import(ctx context.Context, from *Store) error {
	return s.db.alone(ctx, func(ctx context.Context) error {
		if empty, err := s.Read(ctx).Empty(); err != nil {
			return err
		} else if !empty {
			return ErrNotEmpty
		}
		return s.copyFrom(ctx, from)
	})
}

// Empty reports whether the store has yet to see a message or a person.
func (r Reader) Empty() (bool, error) {
	return value[bool](r, `SELECT NOT EXISTS (SELECT 1 FROM inbox) AND NOT EXISTS (SELECT 1 FROM pairings)
		AND NOT EXISTS (SELECT 1 FROM audit_ends WHERE head_seq > 0)`)
}

// copyFrom makes s a copy of another store as it stands now, all or nothing. Each may be of either kind.
func (s *Store) copyFrom(ctx context.Context, other *Store) error {
	return other.db.snapshot(ctx, func(from Reader) error {
		return s.db.writeAll(ctx, func(tx *Tx) error {
			for _, table := range tables {
				if err := tx.replaceTable(table.name, from); err != nil {
					return fmt.Errorf("copying %s: %w", table.name, err)
				}
			}
			if err := errors.Join(tx.adoptFiles(other.files), tx.skipIDs(from), tx.exec(`DELETE FROM audit_words`)); err != nil {
				return err
			}
			return ctx.Err()
		})
	})
}

func (tx *Tx) replaceTable(table string, from Reader) error {
	if err := tx.exec(`DELETE FROM ` + table); err != nil {
		return err
	}
	rows, err := from.q.query(`SELECT * FROM ` + table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	row, cells := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		cells[i] = &row[i]
	}
	return tx.q.load(table, columns, func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return row, rows.Scan(cells...)
	})
}

// skipIDs keeps the ids that other has given out from being given again. Other things,
// such as a turn's folder of attachments, are named by an id and outlive its row.
func (tx *Tx) skipIDs(other Reader) error {
	for _, table := range tables {
		if table.serial == "" {
			continue
		}
		ours, err := value[int64](tx.Reader, tx.lastID, table.name, table.serial)
		theirs, otherErr := value[int64](other, other.q.dialect().lastID, table.name, table.serial)
		if err := errors.Join(err, otherErr); err != nil {
			return err
		}
		if theirs > ours {
			if err := tx.exec(tx.setLastID, table.name, table.serial, theirs); err != nil {
				return err
			}
		}
	}
	return nil
}
