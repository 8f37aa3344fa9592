package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/store"
)

// whileStopped runs fn under the state folder's lock, which keeps a daemon from starting.
func whileStopped(g config.Gateway, fn func() error) error {
	back, err := actAsOwner(g.StateDir)
	defer back()
	if err != nil {
		return fmt.Errorf("cannot act as the owner of %s: %w", g.StateDir, err)
	}
	lock, err := lockState(g.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer store.ClearScratch(g.StateDir)
	return fn()
}

// actAsOwner has root act as the daemon's user until back is called, so that
// it leaves no file in the state folder that the daemon could not use.
func actAsOwner(dir string) (back func(), err error) {
	info, absent := os.Stat(filepath.Join(dir, "lock"))
	if absent != nil {
		info, absent = os.Stat(dir)
	}
	if absent == nil && os.Geteuid() == 0 {
		if owner, group := info.Sys().(*syscall.Stat_t), os.Getegid(); owner.Uid != 0 {
			back = func() { _, _ = syscall.Seteuid(0), syscall.Setegid(group) } // without them, what follows is refused
			return back, errors.Join(syscall.Setegid(int(owner.Gid)), syscall.Seteuid(int(owner.Uid)))
		}
	}
	return func() {}, nil
}

// Backup writes a copy of the store of a daemon that has stopped. If it is running, the error is [ErrRunning].
func Backup(ctx context.Context, g config.Gateway, w io.Writer) error {
	if _, err := os.Stat(storeFile(g)); err != nil && g.DatabaseURL.Empty() {
		return fmt.Errorf("there is no store to back up: %w", err)
	}
	return whileStopped(g, func() error {
		s, err := openStore(ctx, g, zap.NewNop())
		if err != nil {
			return err
		}
		return errors.Join(s.Backup(ctx, w), s.Close())
	})
}

// Move copies the SQLite store into the configured PostgreSQL, and returns what the old file is now called.
func Move(ctx context.Context, g config.Gateway) (kept string, err error) {
	if g.DatabaseURL.Empty() {
		return "", errors.New("there is nowhere to move to; set gateway.database_url to an empty PostgreSQL database")
	}
	if _, err := os.Stat(storeFile(g)); err != nil {
		return "", fmt.Errorf("there is no store to move: %w", err)
	}
	kept = filepath.Join(g.StateDir, "moved-"+stamp()+".db")
	return kept, whileStopped(g, func() error {
		to, err := openStore(ctx, g, zap.NewNop())
		if err != nil {
			return err
		}
		defer to.Close()
		from, err := store.OpenFile(ctx, storeFile(g))
		if err != nil {
			return err
		}
		if err := errors.Join(to.Import(ctx, from), from.Close()); errors.Is(err, store.ErrNotEmpty) {
			return fmt.Errorf("%w, so nothing was moved; use a new one, or replace its content with `gateway restore`", err)
		} else if err != nil {
			return adviseInUse(err)
		}
		// A daemon that went back to this file would do its open turns a second time.
		return renameStore(storeFile(g), kept)
	})
}

func adviseInUse(err error) error {
	if errors.Is(err, store.ErrInUse) {
		return fmt.Errorf("%w; stop every replica, and if one was killed, wait until its lease has run out", err)
	}
	return err
}

func stamp() string { return time.Now().UTC().Format("20060102-150405.000") }

// renameStore moves a SQLite file, after the log that must never meet another.
func renameStore(from, to string) error {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Rename(from+suffix, to+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
