package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"
)

func (f *fixture) keep(data []byte) File {
	return got(f.KeepFile(f.ctx, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}

func (f *fixture) contentOf(file File) []byte {
	content := got(f.OpenKept(f.ctx, file))
	defer content.Close()
	return got(io.ReadAll(io.NewSectionReader(content, 0, file.Size)))
}

// keptFiles counts the files that take up room, wherever they are.
func (f *fixture) keptFiles() int {
	entries, _ := os.ReadDir(f.files)
	return len(entries) + f.count("file_parts WHERE position = 0")
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestAKeptFileIsReadBackWholeAndGoesWithItsDelivery(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		for _, size := range []int{0, 1, partSize, partSize + 1, 3*partSize - 1} {
			data := noise(size)
			file := f.keep(data)
			f.do(func(tx *Tx) error { return tx.AddDelivery(Delivery{Channel: "c", File: file}) })
			if !bytes.Equal(f.contentOf(file), data) {
				t.Errorf("a file of %d bytes has changed", size)
			}
			id := got(value[int64](f.Read(f.ctx), `SELECT id FROM outbox`))
			f.do(func(tx *Tx) error { return tx.RemoveDelivery(id) })
			same(t, "files left", f.keptFiles(), 0)
		}
	})
}

func TestFilesThatNothingNamesArePrunedOnceTheyAreOld(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		named, unnamed := f.keep([]byte("named")), f.keep([]byte("left by a crash"))
		f.do(func(tx *Tx) error { return tx.AddDelivery(Delivery{Channel: "c", File: named}) })
		broken := errors.New("broken")
		_, err := f.KeepFile(f.ctx, func(io.Writer) error { return broken })
		fails(t, err, broken)

		must(t, f.Prune(f.ctx, time.Now(), 24*time.Hour))
		same(t, "files while a row may still come", f.keptFiles(), 2)
		must(t, f.Prune(f.ctx, time.Now().Add(2*unnamedLife), 24*time.Hour))
		_, err = f.OpenKept(f.ctx, unnamed)
		fails(t, err, ErrNotFound)
		same(t, "the named file", string(f.contentOf(named)), "named")
	})
}
