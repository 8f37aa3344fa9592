package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Backup is a private copy of a backup, checked and in today's format.
type Backup struct {
	*Store
	path string
}

// OpenBackup copies a backup to a new folder under scratch, and opens it.
// A store that was copied by hand has its newest commits in a log, which is nil otherwise.
func OpenBackup(ctx context.Context, file, log *os.File, scratch string) (*Backup, error) {
	dir, err := os.MkdirTemp(scratch, scratchPrefix)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "backup.db")
	if err := copyFile(path, file); err != nil {
		return nil, err
	}
	if log != nil {
		if err := copyFile(path+"-wal", log); err != nil {
			return nil, err
		}
	}
	switch found, err := inspectSQLite(ctx, path, scratchOptions(), "integrity_check"); {
	case err != nil:
		return nil, err
	case found.Format == 0:
		return nil, errors.New("it is not a backup of a gateway")
	}
	s, err := openSQLite(ctx, path, scratchOptions())
	if err != nil {
		return nil, err
	}
	if hasOurSchema(ctx, s) {
		return &Backup{s, path}, nil
	}
	// Someone has added to it, or taken from it. Only its rows are of use.
	path = filepath.Join(dir, "rows.db")
	if err := errors.Join(s.copyToFile(ctx, path), s.Close()); err != nil {
		return nil, err
	}
	s, err = openSQLite(ctx, path, scratchOptions())
	return &Backup{s, path}, err
}

func copyFile(to string, source io.Reader) error {
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func hasOurSchema(ctx context.Context, s *Store) bool {
	const schema = `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name`
	fresh, err := OpenMemory(ctx)
	if err != nil {
		return false
	}
	defer fresh.Close()
	want, err := all(fresh.Read(ctx), cell[string], schema)
	have, otherErr := all(s.Read(ctx), cell[string], schema)
	return err == nil && otherErr == nil && slices.Equal(have, want)
}

// Install makes b, once disarmed, the SQLite store at path, which must be closed and on the
// file system of b's scratch. It calls keep just before. Afterwards, b can only be closed.
func (b *Backup) Install(path string, keep func() error) error {
	if err := errors.Join(os.Chmod(b.path, 0o600), syncPath(b.path)); err != nil {
		return err
	}
	if err := keep(); err != nil {
		return err
	}
	if err := os.Rename(b.path, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// Restore disarms a backup, and replaces all that s holds with it in one transaction.
// It first calls keep, once nothing else can change s. For a file, [Backup.Install] is much faster.
func (s *Store) Restore(ctx context.Context, backup *Backup, keep func(context.Context) error) (done Restoration, err error) {
	err = s.db.alone(ctx, func(ctx context.Context) error {
		if err := keep(ctx); err != nil {
			return err
		}
		if done, err = backup.Disarm(ctx, s); err != nil {
			return err
		}
		return s.copyFrom(ctx, backup.Store)
	})
	return done, err
}
