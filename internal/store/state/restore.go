package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/store"
)

// Restored is what [Restore] has done.
type Restored struct {
	store.Restoration
	Kept string // the file that holds what was replaced; empty if there was nothing
}

// Restore replaces the store with the backup in file. A backup whose audit chain
// does not hold gives a [*store.BrokenChainError], unless that is accepted.
func Restore(ctx context.Context, g config.Gateway, file string, acceptBrokenAudit bool) (done Restored, err error) {
	// These are opened first, since the state's owner may have no right to.
	source, err := os.Open(file)
	if err != nil {
		return done, err
	}
	defer source.Close()
	log, err := os.Open(file + "-wal")
	if err == nil {
		defer log.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return done, err
	}
	err = whileStopped(g, func() error {
		backup, err := store.OpenBackup(ctx, source, log, g.StateDir)
		if err != nil {
			return fmt.Errorf("%s cannot be restored: %w", file, err)
		}
		defer backup.Close()
		_, err = backup.Read(ctx).VerifyAudit()
		if _, broken := errors.AsType[*store.BrokenChainError](err); err != nil && (!broken || !acceptBrokenAudit) {
			return fmt.Errorf("%s cannot be restored: %w", file, err)
		}

		kept := filepath.Join(g.StateDir, "replaced-"+stamp()+".db")
		if g.DatabaseURL.Empty() {
			done, err = restoreFile(ctx, g, backup, kept)
		} else {
			done, err = restorePostgres(ctx, g, backup, kept)
		}
		return err
	})
	return done, err
}

// restoreFile puts the backup in the place of the store's file, which takes the name kept.
func restoreFile(ctx context.Context, g config.Gateway, backup *store.Backup, kept string) (done Restored, err error) {
	path := storeFile(g)
	// A store that cannot be read has nothing to tell, and is kept as it is.
	if _, err := store.InspectFile(ctx, path); err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) {
		if err := renameStore(path, kept); err != nil {
			return done, err
		}
		done.Kept = kept
	}
	old, err := openStore(ctx, g, zap.NewNop())
	if err != nil {
		return done, err
	}
	empty, err := old.Read(ctx).Empty()
	if err == nil {
		done.Restoration, err = backup.Disarm(ctx, old)
	}
	if err := errors.Join(err, old.Close(), ctx.Err()); err != nil {
		return done, err
	}
	if _, err := os.Stat(path + "-wal"); err == nil { // the last to close a store removes its log
		return done, fmt.Errorf("another program has %s open; end it, and try again", path)
	}
	err = backup.Install(path, func() error {
		if empty {
			return nil
		}
		// With a link, there is no moment without a store.
		if os.Link(path, kept) != nil {
			if err := renameStore(path, kept); err != nil {
				return err
			}
		}
		done.Kept = kept
		return nil
	})
	return done, err
}

// restorePostgres replaces the database's rows, after it has backed them up to kept.
func restorePostgres(ctx context.Context, g config.Gateway, backup *store.Backup, kept string) (done Restored, err error) {
	s, err := openStore(ctx, g, zap.NewNop())
	if err != nil {
		return done, err
	}
	defer s.Close()
	done.Restoration, err = s.Restore(ctx, backup, func(ctx context.Context) error {
		empty, err := s.Read(ctx).Empty()
		if err != nil || empty {
			return err
		}
		if err = WriteNew(kept, func(w io.Writer) error { return s.Backup(ctx, w) }); err == nil {
			done.Kept = kept
		}
		return err
	})
	return done, adviseInUse(err)
}
