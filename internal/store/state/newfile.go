package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteNew creates a file that only its owner can read. It appears whole or not at all, and replaces nothing.
func WriteNew(path string, write func(io.Writer) error) error {
	taken := fmt.Errorf("%s exists already, and is never overwritten; choose another name", path)
	if _, err := os.Lstat(path); err == nil {
		return taken
	}
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("cannot create %s: %w", path, err)
	}
	defer func() { _ = draft.Cleanup() }() // the link, if it was made, keeps the content
	if err := errors.Join(write(draft), draft.Sync()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
		return taken
	} else if err != nil { // a file system without links, as most network shares are
		if _, err := os.Lstat(path); err == nil {
			return taken
		}
		return draft.CloseAtomicallyReplace()
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
