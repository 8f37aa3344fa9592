package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// pgQuerier is the querier of PostgreSQL, on the pool or in a transaction.
type pgQuerier struct {
	ctx context.Context
	on  interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
		CopyFrom(context.Context, pgx.Identifier, []string, pgx.CopyFromSource) (int64, error)
	}
	// each, if set, bounds each query. It then heeds only the deadline of ctx:
	// as on SQLite, a caller that has been interrupted can still read.
	each time.Duration
}

// onlyDeadline ends after limit or at the deadline of ctx, and not when ctx is cancelled.
func onlyDeadline(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline))
	}
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}

func (q pgQuerier) dialect() *dialect { return &postgresDialect }

func (q pgQuerier) exec(query string, args ...any) (int64, error) {
	tag, err := q.on.Exec(q.ctx, query, args...)
	return tag.RowsAffected(), err
}

func (q pgQuerier) query(query string, args ...any) (cursor, error) {
	ctx, cancel := q.ctx, context.CancelFunc(func() {})
	if q.each > 0 {
		ctx, cancel = onlyDeadline(ctx, q.each)
	}
	rows, err := q.on.Query(ctx, query, args...)
	if err != nil {
		cancel()
		return nil, err
	}
	return pgCursor{rows, cancel}, nil
}

func (q pgQuerier) load(table string, columns []string, next func() ([]any, error)) error {
	rows, err := q.on.Query(q.ctx, `SELECT * FROM `+table+` LIMIT 0`)
	if err != nil {
		return err
	}
	isBool := make([]bool, len(columns))
	for _, field := range rows.FieldDescriptions() {
		if i := slices.Index(columns, field.Name); i >= 0 {
			isBool[i] = field.DataTypeOID == pgtype.BoolOID
		}
	}
	if rows.Close(); rows.Err() != nil {
		return rows.Err()
	}
	_, err = q.on.CopyFrom(q.ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		row, err := next()
		for i, cell := range row {
			if n, ok := cell.(int64); ok && isBool[i] { // SQLite's booleans are numbers
				row[i] = n != 0
			}
		}
		return row, err
	}))
	return err
}

type pgCursor struct {
	pgx.Rows
	cancel context.CancelFunc
}

func (c pgCursor) Columns() (names []string, _ error) {
	for _, field := range c.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names, c.Err()
}

func (c pgCursor) Close() error {
	c.Rows.Close()
	c.cancel()
	return nil
}
