package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
	"gateway/shell/spool"
)

const (
	// keepTimeout is the longest that a result waits for its file to reach a database server.
	keepTimeout = 10 * time.Second

	// uploadMemory is the budget of all uploads together. One that streams needs streamMemory of it.
	uploadMemory = 48 << 20
	streamMemory = 1 << 20

	// A file is given up after filePatience, once it has failed maxRefusals times while messages got through.
	filePatience = 10 * time.Minute
	maxRefusals  = 3
)

var (
	errSlowStore = errors.New("the database did not take it in time")
	errTooMany   = errors.New("too many of your files are still waiting to be sent")
)

// File is a file that has been kept, and is ready for [Outbox.Upload].
type File struct {
	name string
	kept store.File
}

// UploadLimit returns the size of the largest file that a channel takes.
func (o *Outbox) UploadLimit(channel string) int64 {
	if l := o.lane(channel); l != nil {
		return l.limits.Upload
	}
	return 0
}

// Keep puts what write writes, which must be within [Outbox.UploadLimit], where any replica can
// send it from. It is called outside any transaction. Its error is fit to show in a chat.
func (o *Outbox) Keep(ctx context.Context, to Recipient, name string, write func(io.Writer) error) (File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keepTimeout, errSlowStore)
	defer cancel()
	waiting, err := o.store.Read(ctx).WaitingBytes(to.Channel, to.Person)
	if waiting > 0 && waiting > o.store.FileRoom() { // holding more than is left, so at most half of the room
		err = errTooMany
	}
	f := File{name: name}
	if err == nil {
		if f.kept, err = o.store.KeepFile(ctx, write); err == nil {
			return f, nil
		}
	}
	o.log.Warn("a file cannot be kept, and is not sent", zap.String("channel", to.Channel), zap.Int64("turn", to.Turn), zap.Error(err))
	for _, known := range []error{spool.ErrNoRoom, errSlowStore, errTooMany} {
		if errors.Is(err, known) {
			return File{}, known
		}
	}
	return File{}, errors.New("it could not be stored, and the gateway's log says why")
}

// Upload queues a file.
func (o *Outbox) Upload(tx *store.Tx, to Recipient, f File) error {
	return add(tx, to, parcel{Outgoing: channels.Outgoing{File: &channels.File{Name: f.name}}}, "", f.kept)
}

// upload makes one attempt to send a file, within the budget of memory.
func (s sender) upload(ctx context.Context, d store.Delivery, p parcel) error {
	need := int64(streamMemory)
	if s.lane.limits.BuffersUploads { // encoded, in a buffer that grows; some is always left for others
		need = min(need+3*d.File.Size, uploadMemory*3/4)
	}
	if err := s.memory.Acquire(ctx, need); err != nil {
		return err
	}
	defer s.memory.Release(need)
	content, err := s.store.OpenKept(s.finishing, d.File)
	if err != nil {
		return &channels.Error{Err: fmt.Errorf("reading the file: %w", err), Final: errors.Is(err, store.ErrNotFound)}
	}
	defer content.Close()
	p.File = &channels.File{Name: p.File.Name, Size: d.File.Size, Content: content}
	_, err = s.attempt(d, p)
	return err
}

// fileRefusals tells a file that the platform will not take from a platform that is down.
type fileRefusals struct {
	lane  *lane
	sent  int64 // the lane's count, at the last failure
	count int
}

// enough notes a failure, and reports whether to give the file up.
func (r *fileRefusals) enough(waited time.Duration) bool {
	if sent := r.lane.sent.Load(); sent != r.sent {
		r.sent, r.count = sent, r.count+1
	}
	return r.count >= maxRefusals && waited > filePatience
}
