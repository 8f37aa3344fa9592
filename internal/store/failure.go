package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

var (
	// ErrUnavailable wraps failures of the database itself. They may pass, unless they are also [ErrBroken].
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrBroken reports a store that is damaged or gone. It takes no more writes until it is opened again.
	ErrBroken = errors.New("the store is damaged")
	// ErrRefused reports a statement that a working database has refused, and would refuse again.
	ErrRefused = errors.New("the database has refused a record")
)

const restoreRemedy = "stop the daemon, and run `gateway restore` with the last backup"

// A cause is a kind of failure, by SQLite's primary result codes and by the start of PostgreSQL's SQLSTATEs.
type cause struct {
	sqlite   []int
	postgres []string
	lasting  error // nil if the failure may pass
	remedy   string
}

var causes = []cause{
	{[]int{codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB}, []string{"XX001", "XX002"}, ErrBroken, restoreRemedy},
	{[]int{codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH}, []string{"22", "23", "54"}, ErrRefused, ""},
	{[]int{codes.SQLITE_BUSY, codes.SQLITE_LOCKED}, []string{"55P03", "57014"}, nil, "end the program that holds a lock on the database"},
	{[]int{codes.SQLITE_FULL, codes.SQLITE_IOERR}, []string{"53100", "58"}, nil, "free space on the database's disk, and check that disk"},
	{[]int{codes.SQLITE_READONLY, codes.SQLITE_PERM}, []string{"25006", "42501"}, nil, "let the gateway's user write to the database"},
	{[]int{codes.SQLITE_CANTOPEN}, nil, nil, "check the state folder's permissions, and the limit on open files"},
	{nil, []string{"42P01", "3D000"}, nil, "the database or one of its tables is gone; " + restoreRemedy},
}

func causeOf(err error) cause {
	local, _ := errors.AsType[*driver.Error](err)
	remote, _ := errors.AsType[*pgconn.PgError](err)
	for _, c := range causes {
		if local != nil && slices.Contains(c.sqlite, local.Code()&0xff) ||
			remote != nil && slices.ContainsFunc(c.postgres, func(start string) bool { return strings.HasPrefix(remote.Code, start) }) {
			return c
		}
	}
	return cause{remedy: "check that the database is up and answers; `gateway doctor` tries it"}
}

// classify wraps a driver's error, which may be nil, in [ErrRefused], or in [ErrUnavailable] and perhaps [ErrBroken].
func classify(err error) error {
	if err == nil {
		return nil
	}
	switch lasting := causeOf(err).lasting; {
	case errors.Is(lasting, ErrRefused):
		return fmt.Errorf("%w: %w", lasting, err)
	case lasting != nil:
		err = fmt.Errorf("%w: %w", lasting, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Damaged reports whether err shows that a store is damaged, and not just busy or out of reach.
func Damaged(err error) bool { return errors.Is(classify(err), ErrBroken) }

// Remedy says what an operator can do about an error from [Store.Check].
func Remedy(err error) string {
	if Damaged(err) {
		return restoreRemedy + "; without one, move gateway.db and gateway.db-wal away to start afresh"
	}
	return causeOf(err).remedy
}
