package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// pageSize is SQLite's default, which every store and backup has.
const pageSize = 4096

// createFile makes a database with no tables. It appears whole, so a file of no bytes is never one that a crash left.
func createFile(ctx context.Context, path string) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), scratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "new.db")
	// SQLite would create the file readable by all, and copies its mode to the log.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	pool, err := sql.Open("sqlite", fileURL(draft, url.Values{"_pragma": {"synchronous(OFF)", "journal_mode(WAL)"}}))
	if err != nil {
		return err
	}
	// The log of a store that was removed must not be played into this one.
	if err := errors.Join(pool.PingContext(ctx), pool.Close(), syncPath(draft), os.RemoveAll(path+"-wal")); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// checkLength refuses a file that was cut short. SQLite takes an empty one for a new
// database, and fills a last page that is not whole with zeros.
func checkLength(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return fmt.Errorf("%w: the file is empty", ErrBroken)
	}
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return nil // it has the page that a full disk cut off
	}
	if info.Size()%pageSize != 0 {
		return fmt.Errorf("%w: it is cut short or not a database, since its %d bytes are not whole pages", ErrBroken, info.Size())
	}
	return nil
}

// openFiles are the files of a store that is open, by path.
type openFiles map[string]fs.FileInfo

func identify(paths ...string) (files openFiles, err error) {
	files = openFiles{}
	for _, path := range paths {
		if files[path], err = os.Stat(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// verify fails if a file has been removed, replaced or emptied. SQLite would go on committing to it, and lose it all.
func (files openFiles) verify() error {
	for path, opened := range files {
		now, err := os.Stat(path)
		emptied := err == nil && now.Size() == 0 && !strings.HasSuffix(path, "-wal") // a checkpoint may empty the log
		if emptied || errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, now) {
			return classify(fmt.Errorf("%w: %s was removed, replaced or emptied while in use", ErrBroken, path))
		}
	}
	return nil
}

// syncPath flushes a file, or the names in a folder, to the disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
