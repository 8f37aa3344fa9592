package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
)

// scratchPrefix begins the names of the folders in which copies are built.
const scratchPrefix = "copying-"

// Backup writes a consistent copy of the store to w, while work goes on. The
// copy is a SQLite file, whichever database it comes from. Nothing is written
// to w until all of it has been made.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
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
	to, err := openSQLite(ctx, path, url.Values{"_pragma": {"journal_mode(MEMORY)", "synchronous(OFF)"}})
	if err != nil {
		return err
	}
	err = s.db.snapshot(ctx, func(from Reader) error {
		return to.Write(ctx, func(tx *Tx) error { return tx.replaceAll(from) })
	})
	return errors.Join(err, to.Close())
}

// useScratch has copies built in dir, and clears away those that a crash left there.
func (s *Store) useScratch(dir string) {
	s.scratch = dir
	entries, _ := os.ReadDir(dir) // what stays only takes up room
	for _, entry := range entries {
		if left, _ := filepath.Match(scratchPrefix+"*", entry.Name()); left {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
