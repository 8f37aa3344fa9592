package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/store"
)

// state is the state folder, locked, and the store.
type state struct {
	dir      string
	instance string // tells this gateway's containers from another's
	lock     *flock.Flock
	store    *store.Store
	log      *zap.Logger
}

// lockState creates the state folder and takes its lock, which the kernel drops when the process dies.
func lockState(dir string) (*flock.Flock, error) {
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w; set gateway.state_dir to a folder of this user's", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another gateway is already running on the state in %s; stop it, or give this one its own gateway.state_dir", dir)
	}
	return lock, nil
}

func openState(ctx context.Context, g config.Gateway, log *zap.Logger) (*state, error) {
	lock, err := lockState(g.StateDir)
	if err != nil {
		return nil, err
	}
	s, err := store.OpenFile(ctx, filepath.Join(g.StateDir, "gateway.db"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the store: %w", err), lock.Unlock())
	}
	name, _ := os.Hostname() // it only adds to the folder's path
	sum := sha256.Sum256([]byte(name + ":" + g.StateDir))
	return &state{dir: g.StateDir, instance: hex.EncodeToString(sum[:6]), lock: lock, store: s, log: log}, nil
}

func (s *state) commandsDir() string { return filepath.Join(s.dir, "commands") }

func (s *state) close() {
	if err := errors.Join(s.store.Close(), s.lock.Unlock()); err != nil {
		s.log.Error("the store did not close cleanly", zap.Error(err))
	}
}
