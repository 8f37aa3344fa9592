package foreground

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell/local"
	"gateway/shell/target"
)

// Scratch stands in for the state folder while a command runs without the daemon.
type Scratch struct {
	Places target.Options
	lock   *flock.Flock
}

// NewScratch makes a private temporary folder. If ch has an environment, it
// first removes those that a killed run has left.
func NewScratch(ctx context.Context, cfg *config.Config, ch *config.Channel, log *zap.Logger) (*Scratch, error) {
	prefix := fmt.Sprintf("gateway-terminal-%d", os.Getuid())
	if ch.Environment != nil {
		sweepScratch(ctx, cfg, prefix, log)
	}
	dir, err := os.MkdirTemp("", prefix+"-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to one that this user can write", err)
	}
	s := scratchAt(dir, prefix, log)
	if err := s.lock.Lock(); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return s, nil
}

func scratchAt(dir, instance string, log *zap.Logger) *Scratch {
	return &Scratch{target.Options{Dir: dir, Instance: instance, Log: log}, flock.New(dir, flock.SetFlag(os.O_RDONLY))}
}

// holdsRecords reports whether an environment may still exist that only this folder knows of.
func (s *Scratch) holdsRecords() bool {
	records, _ := os.ReadDir(filepath.Join(s.Places.Dir, "records")) // with no folder there are none
	return len(records) > 0
}

// Close removes the folder, unless a later run needs it to remove an environment.
func (s *Scratch) Close() {
	defer s.lock.Close()
	if s.holdsRecords() {
		return
	}
	if err := local.RemoveTree(s.Places.Dir); err != nil {
		s.Places.Log.Warn("a temporary folder could not be removed", zap.Error(err))
	}
}

func sweepScratch(ctx context.Context, cfg *config.Config, prefix string, log *zap.Logger) {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"-*")) // it fails only if TMPDIR reads as a pattern
	for _, dir := range dirs {
		info, err := os.Lstat(dir)
		s := scratchAt(dir, prefix, log)
		if err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() || !s.holdsRecords() {
			continue
		}
		if abandoned, _ := s.lock.TryLock(); !abandoned {
			continue
		}
		if err := target.NewPool(s.Places).Sweep(ctx, cfg); err != nil && ctx.Err() == nil {
			log.Warn("environments from an earlier run could not be removed", zap.Error(err))
		}
		s.Close()
	}
}
