package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func note(tx *Tx) error { return tx.SetNote("a", "b", "c") }

func TestAStoreWhoseFilesAreLostTakesNoWriteAndIsNotRetried(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"folder removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"log removed":    func(path string) error { return os.Remove(path + "-wal") },
		"emptied":        func(path string) error { return os.Truncate(path, 0) },
		"replaced":       func(path string) error { return errors.Join(os.Remove(path), os.WriteFile(path, []byte("x"), 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "gateway.db")
			s := got(OpenFile(t.Context(), path))
			defer s.Close()
			must(t, s.Check(t.Context()))
			must(t, lose(path))
			fails(t, s.Insist(t.Context(), note), ErrBroken)
			fails(t, s.Check(t.Context()), ErrBroken)
		})
	}
}

func TestARefusedStatementIsNotRetriedAndFailsNoCheck(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		fails(t, f.Insist(f.ctx, func(tx *Tx) error { return tx.exec(`INSERT INTO notes DEFAULT VALUES`) }), ErrRefused)
		must(t, f.Check(f.ctx))
	})
}

func TestAFollowerThatFailsIsListedAndPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, calls := newStore(nil, ""), 0
		go s.Follow(t.Context(), TurnReady, func(_ []string, everything bool) (time.Time, error) {
			if calls++; calls < 3 || !everything {
				return time.Time{}, io.ErrUnexpectedEOF
			}
			return time.Time{}, nil
		})
		time.Sleep(stallPause + time.Second)
		fails(t, s.Stalled()[TurnReady], io.ErrUnexpectedEOF)
		time.Sleep(time.Hour)
		must(t, s.Stalled()[TurnReady])
		same(t, "calls", calls, 3)
	})
}

func TestBackupsTakeTurnsAndLeaveRoomForWork(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		out, in := io.Pipe()
		first := make(chan error)
		go func() { first <- f.Backup(f.ctx, in) }()
		got(out.Read(make([]byte, 1)))

		brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
		defer cancel()
		same(t, "backups beside the first", together(t, 4, context.DeadlineExceeded, func(int) error { return f.Backup(brief, io.Discard) }), 0)
		f.receive("chat", "key")

		must(t, out.Close())
		fails(t, <-first, io.ErrClosedPipe)
		must(t, f.Backup(f.ctx, io.Discard))
	})
}
