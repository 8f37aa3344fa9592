package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"gateway/routing"

	"github.com/jackc/pgx/v5"
)

// Inspection is what a look at a store has found. The look changes nothing.
type Inspection struct {
	Format   int64 // zero if it has no tables yet
	Latest   int64 // the format that this program writes
	Pairings []routing.Pairing
}

// InspectFile checks the SQLite store at path, which a daemon may have open.
func InspectFile(ctx context.Context, path string) (Inspection, error) {
	options := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(2000)"}}
	if _, err := os.Stat(path + "-wal"); errors.Is(err, fs.ErrNotExist) {
		options.Set("immutable", "1") // or SQLite would create the log, perhaps as another user
	}
	return inspectSQLite(ctx, path, options, "quick_check")
}

func inspectSQLite(ctx context.Context, path string, options url.Values, check string) (Inspection, error) {
	if err := checkLength(path); err != nil {
		return Inspection{}, err
	}
	pool, err := sql.Open("sqlite", fileURL(path, options))
	if err != nil {
		return Inspection{}, err
	}
	defer pool.Close()
	var verdict string
	if err := pool.QueryRowContext(ctx, `PRAGMA `+check+`(1)`).Scan(&verdict); Damaged(err) {
		return Inspection{}, fmt.Errorf("%w: %w", ErrBroken, err)
	} else if err != nil {
		return Inspection{}, fmt.Errorf("it cannot be read: %w", err)
	} else if verdict != "ok" {
		return Inspection{}, fmt.Errorf("%w: %q", ErrBroken, verdict)
	}
	return Reader{q: &statements{prepare: pool.PrepareContext}}.inspect()
}

// InspectURL checks the PostgreSQL store at url.
func InspectURL(ctx context.Context, url string) (Inspection, error) {
	config, _, err := parseURL(url)
	if err != nil {
		return Inspection{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return Inspection{}, err
	}
	defer hangUp(conn)
	if err := checkServer(ctx, conn); err != nil {
		return Inspection{}, err
	}
	return Reader{q: pgQuerier{ctx: ctx, on: conn}}.inspect()
}

func (r Reader) inspect() (found Inspection, err error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return found, err
	}
	found.Latest = int64(len(files))
	if made, err := value[bool](r, r.q.dialect().hasTable, versionTable); err != nil || !made {
		return found, err
	}
	found.Format, err = value[int64](r, `SELECT coalesce(max(version_id), 0) FROM `+versionTable)
	switch {
	case err != nil:
	case found.Format > found.Latest:
		err = errNewer(found.Format, found.Latest)
	case found.Format > 0: // every format keeps them alike
		found.Pairings, err = r.Pairings("")
	}
	return found, err
}
