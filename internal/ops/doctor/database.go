package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"gateway/internal/store"
)

const databaseTimeout = time.Minute

func (d *doctor) checkDatabase(ctx context.Context) Check {
	const name = "database"
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	what, remedy := "PostgreSQL", "check gateway.database_url, and that the server is up"
	inspect, source := store.InspectURL, d.cfg.Gateway.DatabaseURL.Reveal()
	if source == "" {
		inspect, source = store.InspectFile, filepath.Join(d.stateDir, "gateway.db")
		what, remedy = source, "check the file and its disk, and end any other program that has it open"
	}
	found, err := inspect(ctx, source)
	d.pairings = found.Pairings
	switch {
	case errors.Is(err, fs.ErrNotExist) && what == source, err == nil && found.Format == 0:
		return pass(name, what+" will be set up at the first start")
	case err != nil && ctx.Err() != nil && what == source:
		return warn(name, "the check of "+what+" did not finish, which says nothing of its health",
			"run this again when the disk is less busy; a large store may need more than its minute")
	case store.Damaged(err):
		return fail(name, err.Error(), store.Remedy(err))
	case errors.Is(err, fs.ErrPermission):
		return fail(name, err.Error(), "run this as the daemon's user, or with sudo")
	case err != nil && found.Format > found.Latest:
		return fail(name, fmt.Sprintf("%s has format %d, from a newer gateway; this one reads up to %d", what, found.Format, found.Latest), "upgrade gateway, or restore an older backup")
	case err != nil:
		return fail(name, err.Error(), remedy)
	case found.Format < found.Latest:
		return pass(name, fmt.Sprintf("%s has format %d, which the next start brings to %d", what, found.Format, found.Latest))
	}
	return pass(name, fmt.Sprintf("%s, format %d", what, found.Format))
}
