package store

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"gateway/shell/spool"
)

// unnamedLife is how long a new file is kept while no row refers to it. It leaves room for replicas' clocks to differ.
const unnamedLife = time.Hour

// File names content that is too large to go in a commit with other things.
//
// Beside a SQLite file, the content is a file of its own. Where other replicas
// must read it, and in a backup, it is rows of file_parts.
type File struct {
	ID   string
	Size int64
}

func (f *File) columns() []any { return []any{&f.ID, &f.Size} }

// Content is an open [File].
type Content interface {
	io.ReaderAt
	io.Closer
}

// Scratch returns the folder for temporary files that are too large for memory. Empty means the system's.
func (s *Store) Scratch() string { return s.scratch }

// sharedRoom is the free space that we assume of a database server, since it cannot be asked.
const sharedRoom = 4 << 30

// FileRoom returns about how many more bytes of files the store can keep.
func (s *Store) FileRoom() int64 {
	if s.files == "" {
		return sharedRoom
	}
	dir, err := os.Open(s.scratch)
	if err != nil {
		return 0
	}
	defer dir.Close()
	return spool.Wrap(dir).Room()
}

// KeepFile makes what write writes outlast a crash. The file lasts as long as a
// delivery or a console message names it; one that none comes to name is pruned.
func (s *Store) KeepFile(ctx context.Context, write func(io.Writer) error) (File, error) {
	f := File{ID: fileIDAt(time.Now()) + "-" + rand.Text()}
	var err error
	if s.files != "" {
		f.Size, err = s.keepInFolder(f.ID, write)
	} else {
		f.Size, err = s.keepInParts(ctx, f.ID, write)
	}
	return f, err
}

// fileIDAt returns the start of the ids that are given out at t. They sort by time.
func fileIDAt(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func (s *Store) keepInFolder(id string, write func(io.Writer) error) (size int64, err error) {
	if err := os.Mkdir(s.files, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return 0, err
	}
	file, err := os.OpenFile(filepath.Join(s.files, id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriterSize(spool.Wrap(file), 64<<10)
	if err = write(w); err == nil {
		err = cmp.Or(w.Flush(), file.Sync(), syncPath(s.files))
	}
	size, _ = file.Seek(0, io.SeekCurrent) // it cannot fail on a regular file
	if err = cmp.Or(err, file.Close()); err != nil {
		s.unlink([]string{id})
	}
	return size, err
}

// OpenKept opens a kept file, or fails with [ErrNotFound].
func (s *Store) OpenKept(ctx context.Context, f File) (Content, error) {
	if s.files != "" {
		switch file, err := os.Open(filepath.Join(s.files, f.ID)); {
		case err == nil:
			return file, nil
		case !errors.Is(err, fs.ErrNotExist): // else it may have come with an upgrade or a backup
			return nil, err
		}
	}
	parts := &partReader{from: s.Read(ctx), file: f}
	if f.Size == 0 {
		return parts, nil
	}
	return parts, parts.load(0)
}

// dropFile removes a file that nothing names any more.
func (tx *Tx) dropFile(id string) error {
	tx.dropped = append(tx.dropped, id)
	return tx.exec(`DELETE FROM file_parts WHERE file = $1`, id)
}

func (s *Store) unlink(ids []string) {
	for _, id := range ids {
		if s.files != "" {
			_ = os.Remove(filepath.Join(s.files, id)) // sweepFiles tries again
		}
	}
}

// namedFiles returns the ids of the files that are in use, sorted.
func (r Reader) namedFiles() ([]string, error) {
	ids, err := all(r, cell[string], `SELECT file FROM outbox WHERE file <> '' UNION SELECT file FROM console_messages WHERE file <> ''`)
	slices.Sort(ids)
	return ids, err
}

// sweepFiles removes the files that a crash, a restore or pruning has left with no row to name them.
func (s *Store) sweepFiles(ctx context.Context, now time.Time) error {
	read := s.Read(ctx)
	kept, err := all(read, cell[string], `SELECT file FROM file_parts WHERE position = 0`)
	named, namedErr := read.namedFiles()
	if err := cmp.Or(err, namedErr); err != nil {
		return err
	}
	entries, _ := os.ReadDir(s.files) // there is no folder until a file is kept in it
	for _, entry := range entries {
		kept = append(kept, entry.Name())
	}
	for _, id := range kept {
		if _, inUse := slices.BinarySearch(named, id); inUse || id >= fileIDAt(now.Add(-unnamedLife)) {
			continue
		}
		if err := s.Write(ctx, func(tx *Tx) error { return tx.dropFile(id) }); err != nil {
			return err
		}
	}
	return nil
}

// adoptFiles takes into the database those of its files that lie in another store's folder.
func (tx *Tx) adoptFiles(folder string) error {
	named, err := tx.namedFiles()
	if err != nil || folder == "" {
		return err
	}
	for _, id := range named {
		file, err := os.Open(filepath.Join(folder, id))
		if errors.Is(err, fs.ErrNotExist) { // it is in parts already, or has been sent since
			continue
		} else if err != nil {
			return err
		}
		parts := &partWriter{put: func(position int64, data []byte) error { return tx.addPart(id, position, data) }}
		_, err = io.Copy(parts, file)
		if err := cmp.Or(err, parts.flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
