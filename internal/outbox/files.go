package outbox

import (
	"context"
	"errors"
	"io"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
	"gateway/shell/spool"
)

// keepTimeout is the longest that a result waits for its file to reach the database.
const keepTimeout = 10 * time.Second

var errSlowStore = errors.New("the database did not take it in time")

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
	kept, err := o.store.KeepFile(ctx, write)
	if err == nil {
		return File{name, kept}, nil
	}
	o.log.Warn("a file cannot be kept, and is not sent", zap.String("channel", to.Channel), zap.Int64("turn", to.Turn), zap.Error(err))
	for _, known := range []error{spool.ErrNoRoom, errSlowStore} {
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
