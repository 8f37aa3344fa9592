package store

import (
	"context"
	"io"
	"sync"
)

// partSize is small enough that a part crosses a slow link well within a query's time limit.
const partSize = 256 << 10

// keepInParts commits each part by itself, so that other commits go between them. All
// files together use one connection, and leave the others to turns.
func (s *Store) keepInParts(ctx context.Context, id string, write func(io.Writer) error) (int64, error) {
	parts := &partWriter{put: func(position int64, data []byte) error {
		s.partWriter.Lock()
		defer s.partWriter.Unlock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// Not through Write: a file that does not fit says nothing about the store's health.
		// And not under the deadline, which could cut a commit short and leave it in doubt.
		_, err := s.db.write(context.WithoutCancel(ctx), func(tx *Tx) error { return tx.addPart(id, position, data) })
		return err
	}}
	err := write(parts)
	if err == nil {
		err = parts.flush()
	}
	if err != nil && parts.position > 0 { // failing this too, the parts are pruned
		_, _ = s.db.write(context.WithoutCancel(ctx), func(tx *Tx) error { return tx.dropFile(id) })
	}
	return parts.position, err
}

func (tx *Tx) addPart(file string, position int64, data []byte) error {
	return tx.exec(`INSERT INTO file_parts (file, position, data) VALUES ($1, $2, $3)`, file, position, data)
}

// partWriter cuts what is written to it into parts.
type partWriter struct {
	put      func(position int64, data []byte) error
	position int64
	part     []byte
}

func (w *partWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, partSize-len(w.part))
		w.part, written = append(w.part, p[written:written+n]...), written+n
		if len(w.part) == partSize {
			err = w.flush()
		}
	}
	return written, err
}

func (w *partWriter) flush() error {
	if len(w.part) == 0 {
		return nil
	}
	if err := w.put(w.position, w.part); err != nil {
		return err
	}
	w.position, w.part = w.position+int64(len(w.part)), w.part[:0]
	return nil
}

// partReader is the [Content] of a file in parts. It holds one part at a time.
type partReader struct {
	from Reader
	file File

	mu   sync.Mutex
	held part
}

type part struct {
	position int64
	data     []byte
}

func (p *part) columns() []any { return []any{&p.position, &p.data} }

func (p *part) has(at int64) bool { return p.position <= at && at < p.position+int64(len(p.data)) }

// load fetches the part that has the byte at a position.
func (r *partReader) load(at int64) (err error) {
	r.held, err = one(r.from, (*part).columns, `SELECT position, data FROM file_parts
		WHERE file = $1 AND position <= $2 ORDER BY position DESC LIMIT 1`, r.file.ID, at)
	if err == nil && !r.held.has(at) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *partReader) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.file.Size {
			return n, io.EOF
		}
		if !r.held.has(at) {
			if err := r.load(at); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], r.held.data[at-r.held.position:])
	}
	return n, nil
}

func (*partReader) Close() error { return nil }
