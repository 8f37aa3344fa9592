package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"
)

// querier runs SQL with $1-style parameters.
type querier interface {
	// exec returns how many rows the statement touched.
	exec(query string, args ...any) (int64, error)
	query(query string, args ...any) (cursor, error)
	// load inserts the rows that next gives, until it gives nil.
	load(table string, columns []string, next func() ([]any, error)) error
	dialect() *dialect
}

// cursor is the part of sql.Rows that both drivers can offer.
type cursor interface {
	Columns() ([]string, error)
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

// dialect is the SQL that the two databases do not share.
type dialect struct {
	// These are empty where writers take turns anyway.
	forUpdate string // a clause that locks rows
	lock      string // a statement that locks the name in $1
	leased    string // a further condition: the owner in $1 has its lease

	hasTable string // takes its name
	// findWords gives the newest $4 rows of audit_words from $2 to $3 that have all the words in $1.
	findWords string
	// These take a table and its generated column, and setLastID the id.
	lastID, setLastID string
}

// Reader runs the queries that change nothing.
type Reader struct {
	q  querier
	of *Store // if set, it learns of failures
	// broken, in a transaction, holds its first failure. SQLite may have rolled
	// back by then, and would commit each later statement by itself.
	broken *error
}

func (r Reader) check() error {
	if r.broken == nil {
		return nil
	}
	return *r.broken
}

// fail classifies a driver's error, which may be nil, and reports it to the transaction and to the store's health.
func (r Reader) fail(err error) error {
	if err = classify(err); err != nil && r.broken != nil {
		*r.broken = err
	}
	if r.of != nil {
		r.of.observe(err)
	}
	return err
}

// Tx is one transaction. It reads its own writes, except audit entries and deliveries, which are inserted last.
type Tx struct {
	Reader
	*dialect

	audited    []AuditEntry
	deliveries []Delivery
	signals    []signal
	after      []func()
	dropped    []string // the files to remove once it is committed
}

func newTx(q querier) *Tx { return &Tx{Reader: Reader{q: q, broken: new(error)}, dialect: q.dialect()} }

// run does all of the transaction but its beginning and its end.
func (tx *Tx) run(fn func(*Tx) error) error {
	err := fn(tx)
	if broken := tx.check(); broken != nil && !errors.Is(err, ErrUnavailable) {
		return broken // fn has dropped it, or has taken it for something else
	} else if err != nil {
		return err
	}
	return cmp.Or(tx.insertAudit(), tx.insertDeliveries())
}

// serialise waits for the other transactions that have given this name to end.
func (tx *Tx) serialise(name string) error {
	if tx.lock == "" {
		return nil
	}
	return tx.exec(tx.lock, name)
}

// lockRows locks what a query selects.
func (tx *Tx) lockRows(query string, args ...any) error {
	if tx.forUpdate == "" {
		return nil
	}
	return tx.exec(query+tx.forUpdate, args...)
}

// After has fn called once the transaction has been committed.
func (tx *Tx) After(fn func()) { tx.after = append(tx.after, fn) }

// change runs a statement, and returns how many rows it touched.
func (tx *Tx) change(query string, args ...any) (int64, error) {
	if err := tx.check(); err != nil {
		return 0, err
	}
	n, err := tx.q.exec(query, storableArgs(args)...)
	return n, tx.fail(err)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.change(query, args...)
	return err
}

// A shape returns where in a T the columns of a row are scanned to.
type shape[T any] func(*T) []any

// cell is the shape of a row that is one plain column.
func cell[T any](v *T) []any { return []any{v} }

// pair is the shape of a row that is two plain columns of one type.
func pair[T any](v *[2]T) []any { return []any{&v[0], &v[1]} }

// document is the shape of a row that is one column of JSON.
func document[T any](v *T) []any { return []any{fromJSON{v}} }

// each streams the rows of a query.
func each[T any](r Reader, columns shape[T], query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		if err := r.check(); err != nil {
			yield(zero, err)
			return
		}
		rows, err := r.q.query(query, storableArgs(args)...)
		if err != nil {
			yield(zero, r.fail(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var v T
			if err := rows.Scan(columns(&v)...); err != nil {
				yield(zero, err)
				return
			}
			if !yield(v, nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(zero, r.fail(err))
		}
	}
}

// all returns the rows of a query. With none, the list still encodes as [], not null.
func all[T any](r Reader, columns shape[T], query string, args ...any) ([]T, error) {
	list := []T{}
	for v, err := range each(r, columns, query, args...) {
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

// one returns the only row of a query, or [ErrNotFound].
func one[T any](r Reader, columns shape[T], query string, args ...any) (none T, _ error) {
	list, err := all(r, columns, query, args...)
	if len(list) == 0 {
		return none, cmp.Or(err, ErrNotFound)
	}
	return list[0], nil
}

// value returns the only cell of a query, or [ErrNotFound].
func value[T any](r Reader, query string, args ...any) (T, error) {
	return one(r, cell[T], query, args...)
}

// exists reports whether a query has any row. It is given what follows FROM.
func exists(r Reader, from string, args ...any) (bool, error) {
	return value[bool](r, `SELECT EXISTS (SELECT 1 FROM `+from+`)`, args...)
}

// fromJSON scans a column of JSON.
type fromJSON struct{ into any }

func (j fromJSON) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("want JSON text, got %T", src)
	}
	return json.Unmarshal([]byte(text), j.into)
}

// fromMillis scans a column of Unix milliseconds.
type fromMillis struct{ into *time.Time }

func (m fromMillis) Scan(src any) error {
	ms, ok := src.(int64)
	if !ok {
		return fmt.Errorf("want Unix milliseconds, got %T", src)
	}
	*m.into = time.UnixMilli(ms)
	return nil
}
