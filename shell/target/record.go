package target

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell/box"
)

const removeTimeout = time.Minute

// record is a file, NAME.BACKEND, that exists for as long as an environment
// may. Its owner keeps it locked, so one that is not locked is a leftover.
type record struct {
	path string
	lock *os.File
}

func (p *Pool) records() string { return filepath.Join(p.opts.Dir, "records") }

func (p *Pool) newRecord(name, backend string) (record, error) {
	if err := os.MkdirAll(p.records(), 0o700); err != nil {
		return record{}, err
	}
	// It takes its name only once locked, or a sweep could claim it first.
	f, err := os.CreateTemp(p.records(), "new")
	if err != nil {
		return record{}, err
	}
	r := record{filepath.Join(p.records(), name+"."+backend), f}
	if err = r.tryLock(); err == nil {
		err = os.Rename(f.Name(), r.path)
	}
	if err != nil {
		return record{}, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	return r, nil
}

func (r record) tryLock() error {
	return syscall.Flock(int(r.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// remove removes the environment, then its record. After a failure the record stays, for a sweep.
func (r record) remove(ctx context.Context, backend box.Backend, s box.Spec) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	if err := backend.Remove(ctx, s); err != nil {
		return errors.Join(fmt.Errorf("removing %s environment %s: %w", backend.Name, s.Name, err), r.lock.Close())
	}
	return r.discard()
}

func (r record) discard() error {
	return errors.Join(ignoreMissing(os.Remove(r.path)), r.lock.Close())
}

// Sweep removes the environments that a crash left. It spares those of live
// processes, and contacts a back end only if it has a record of one there.
func (p *Pool) Sweep(ctx context.Context, cfg *config.Config) error {
	entries, err := os.ReadDir(p.records())
	errs := []error{ignoreMissing(err)}
	for _, entry := range entries {
		errs = append(errs, p.sweep(ctx, cfg, entry.Name()))
	}
	return errors.Join(errs...)
}

func (p *Pool) sweep(ctx context.Context, cfg *config.Config, file string) error {
	name, backendName, _ := strings.Cut(file, ".")
	backend := backendNamed(backendName)
	if backend.Name == "" {
		return nil
	}
	path := filepath.Join(p.records(), file)
	f, err := os.Open(path)
	if err != nil {
		return ignoreMissing(err)
	}
	r := record{path, f}
	if inUse := r.tryLock() != nil; inUse {
		return f.Close()
	}
	p.opts.Log.Info("removing a leftover environment", zap.String("backend", backendName), zap.String("environment", name))
	return r.remove(ctx, backend, box.Spec{Name: name, Dir: p.opts.Dir, Variables: cfg.Environ()})
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
