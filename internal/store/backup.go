package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// scratchPrefix begins the names of the folders in which copies are built.
const scratchPrefix = "copying-"

// scratchOptions are for a file that a crash would leave unused. All of it is in the one file.
func scratchOptions() url.Values {
	return url.Values{"_pragma": {"journal_mode(MEMORY)", "synchronous(OFF)", "cache_size(-8192)"}}
}

// Backup writes a consistent copy of the store to w, while work goes on. The
// copy is a SQLite file, whichever database it comes from. Nothing is written
// to w until all of it has been made. Backups take turns, since each needs
// a connection that work also needs, and room for a copy.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	select {
	case s.backingUp <- struct{}{}:
		defer func() { <-s.backingUp }()
	case <-ctx.Done():
		return fmt.Errorf("waiting for another backup to end: %w", context.Cause(ctx))
	}
	dir, err := os.MkdirTemp(s.scratch, scratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "backup.db")
	if err := s.copyToFile(ctx, path); err != nil {
		return fmt.Errorf("cannot make a copy in %s: %w", filepath.Dir(dir), err)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (s *Store) copyToFile(ctx context.Context, path string) error {
	to, err := openSQLite(ctx, path, scratchOptions())
	if err != nil {
		return err
	}
	return errors.Join(to.copyFrom(ctx, s), to.Close())
}

// ClearScratch removes the unfinished copies that a crash has left in dir.
func ClearScratch(dir string) {
	entries, _ := os.ReadDir(dir) // what stays only takes up room
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
