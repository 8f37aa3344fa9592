package supervisor

import (
	"context"
	"errors"
	"io"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/all"
	"gateway/channels/console"
	"gateway/config"
	"gateway/internal/app"
	"gateway/internal/store"
	"gateway/shell/spool"
)

// channelAdapter builds the adapter of one of the daemon's channels.
func channelAdapter(c app.Core, ch *config.Channel) channels.Adapter {
	if ch.Connection.Platform == config.Console {
		return console.New(consoleHistory{c.Store})
	}
	return all.Platforms.NewAdapter(ch.Connection, c.Log.With(zap.String("channel", ch.Name)))
}

// consoleHistory is the store as a [console.History].
type consoleHistory struct{ store *store.Store }

func (h consoleHistory) Append(ctx context.Context, body string, file *channels.File) (id int64, err error) {
	var kept store.File
	if file != nil {
		kept, err = h.store.KeepFile(ctx, func(w io.Writer) error {
			_, err := io.Copy(w, file.Open())
			return err
		})
		if err != nil {
			return 0, &channels.Error{Err: err, Final: errors.Is(err, spool.ErrNoRoom)}
		}
	}
	err = h.store.Write(ctx, func(tx *store.Tx) (err error) {
		id, err = tx.AddConsoleMessage(body, kept)
		return err
	})
	return id, err
}

func (h consoleHistory) Replace(ctx context.Context, id int64, body string) error {
	err := h.store.Write(ctx, func(tx *store.Tx) error { return tx.EditConsoleMessage(id, body) })
	if errors.Is(err, store.ErrNotFound) {
		return console.ErrGone
	}
	return err
}
