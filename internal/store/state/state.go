// Package state owns the state folder: its lock, and the store that belongs to it.
//
// Start at [Open], which is how the daemon takes it. [Backup], [Restore] and
// [Move] take the same lock, so only one process ever writes there.
package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/store"
	"gateway/shell/local"
)

// ErrRunning reports that another process has the state folder's lock.
var ErrRunning = errors.New("another gateway is already running")

// Folder is the state folder, locked, and its store.
type Folder struct {
	Store    *store.Store
	Instance string // tells this gateway's containers from another's
	lock     *flock.Flock
	log      *zap.Logger
}

// lockState creates the state folder and takes its lock, which the kernel drops when the process dies.
func lockState(dir string) (*flock.Flock, error) {
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w; set gateway.state_dir to a folder of this user's", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	// A daemon that was killed while starting a child leaves the lock with that child for a moment.
	patience, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(patience, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w on the state in %s; stop it first", ErrRunning, dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	}
	return lock, nil
}

// Open locks the state folder, which it creates if need be, and opens the store.
func Open(ctx context.Context, g config.Gateway, log *zap.Logger) (*Folder, error) {
	lock, err := lockState(g.StateDir)
	if errors.Is(err, ErrRunning) {
		return nil, fmt.Errorf("%w, or give this one its own gateway.state_dir", err)
	} else if err != nil {
		return nil, err
	}
	store.ClearScratch(g.StateDir)
	local.Reclaim(CommandsDir(g), "home", "homes/*", "tools/*") // first, since a command may have filled the disk
	s, err := openStore(ctx, g, log)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	if err := checkMoved(ctx, g, s); err != nil {
		return nil, errors.Join(err, s.Close(), lock.Unlock())
	}
	name, _ := os.Hostname() // it only adds to the folder's path
	sum := sha256.Sum256([]byte(name + ":" + g.StateDir))
	return &Folder{Store: s, Instance: hex.EncodeToString(sum[:6]), lock: lock, log: log}, nil
}

// Close closes the store and lets go of the lock.
func (f *Folder) Close() {
	if err := errors.Join(f.Store.Close(), f.lock.Unlock()); err != nil {
		f.log.Error("the store did not close cleanly", zap.Error(err))
	}
}

// CommandsDir returns the folder for the homes and environments of commands and tools.
func CommandsDir(g config.Gateway) string { return filepath.Join(g.StateDir, "commands") }

func storeFile(g config.Gateway) string { return filepath.Join(g.StateDir, "gateway.db") }

// openStore opens the configured database. The caller has the state folder's lock.
func openStore(ctx context.Context, g config.Gateway, log *zap.Logger) (*store.Store, error) {
	if g.DatabaseURL.Empty() {
		_, absent := os.Stat(storeFile(g))
		s, err := store.OpenFile(ctx, storeFile(g))
		switch {
		case store.Damaged(err):
			return nil, fmt.Errorf("cannot open the store: %w; %s", err, store.Remedy(err))
		case err != nil:
			return nil, fmt.Errorf("cannot open the store: %w", err)
		case absent != nil:
			log.Info("there was no store, so an empty one was made; if there should be one, check gateway.state_dir, "+
				"or stop the daemon and run `gateway restore`", zap.String("file", storeFile(g)))
		}
		return s, nil
	}
	s, err := store.OpenPostgres(ctx, g.DatabaseURL.Reveal(), g.StateDir, log)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store at gateway.database_url: %w", err)
	}
	return s, nil
}

// checkMoved keeps a daemon that has been pointed at an empty PostgreSQL from leaving its data behind.
func checkMoved(ctx context.Context, g config.Gateway, s *store.Store) error {
	if _, err := os.Stat(storeFile(g)); g.DatabaseURL.Empty() || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if empty, err := s.Read(ctx).Empty(); err != nil || !empty {
		return err
	}
	return fmt.Errorf("gateway.database_url names an empty database, and %s holds an earlier store; "+
		"run `gateway move` to bring it along, or rename that file to start afresh", storeFile(g))
}
