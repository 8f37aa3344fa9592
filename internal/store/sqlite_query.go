package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
)

var sqliteDialect = dialect{
	hasTable:  `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1)`,
	findWords: `SELECT rowid FROM audit_words WHERE audit_words MATCH $1 AND rowid BETWEEN $2 AND $3 ORDER BY rowid DESC LIMIT $4`,
	lastID:    `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1 AND $2 <> ''`,
	setLastID: `REPLACE INTO sqlite_sequence (rowid, name, seq)
		SELECT (SELECT rowid FROM sqlite_sequence WHERE name = $1), $1, $3 WHERE $2 <> ''`,
}

// statements is the querier of SQLite. It prepares each query once.
type statements struct {
	prepare  func(context.Context, string) (*sql.Stmt, error)
	prepared sync.Map // query text to *sql.Stmt
}

func (s *statements) get(query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.prepare(context.Background(), query)
	if err != nil {
		return nil, err
	}
	if winner, lost := s.prepared.LoadOrStore(query, stmt); lost {
		return winner.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *statements) exec(query string, args ...any) (int64, error) {
	stmt, err := s.get(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *statements) query(query string, args ...any) (cursor, error) {
	stmt, err := s.get(query)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...) //nolint:rowserrcheck // the caller reads the rows
}

func (s *statements) load(table string, columns []string, next func() ([]any, error)) error {
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (?%s)`, table, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1))
	for {
		row, err := next()
		if row == nil || err != nil {
			return err
		}
		if _, err := s.exec(insert, row...); err != nil {
			return err
		}
	}
}

func (s *statements) dialect() *dialect { return &sqliteDialect }

func (s *statements) close() (err error) {
	for _, stmt := range s.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}
